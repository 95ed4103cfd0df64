"""A program that keeps its argparse parser. Only the line that parses has changed."""

import argparse

import setpoint

parser = argparse.ArgumentParser(description="Train a classifier.")
parser.add_argument("data", help="Where the images are.")
parser.add_argument("-b", "--batch-size", type=int, default=32, help="Images for each step.")
parser.add_argument("--sched", choices=["cosine", "step"], default="cosine", help="How the learning rate falls.")
parser.add_argument("--mean", type=float, nargs="+", help="The mean of each channel.")
parser.add_argument("--amp", action="store_true", help="Use mixed precision.")

if __name__ == "__main__":
    args = setpoint.cli(parser)  # before: parser.parse_args()
    print(args)
