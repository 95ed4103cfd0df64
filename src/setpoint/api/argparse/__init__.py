"""The bridge to programs that keep their own argparse parser, and the flat forms that they pass around."""
