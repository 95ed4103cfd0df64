"""Seeded random picker headers, against the answers of a program that g++ builds from them."""

import json
import random
import shutil
import subprocess
from collections import Counter

import pytest

from setpoint import tuned

pytest.importorskip("tree_sitter_cpp")

SEEDS = range(100)
QUESTIONS = 12  # for each header; each is asked for every device

STUBS = """
#pragma once
#include <cstdint>
#include <limits>
#include <type_traits>
#define BEGIN_ROCPRIM_NAMESPACE namespace rocprim {
#define END_ROCPRIM_NAMESPACE }
#define NO_LIMIT std::numeric_limits<unsigned int>::max()
BEGIN_ROCPRIM_NAMESPACE
struct empty_type {};
struct half { short bits; };
struct struct3 { char bytes[3]; };
struct struct16 { char bytes[16]; };
template<class T> struct is_floating_point
    : std::bool_constant<std::is_floating_point<T>::value || std::is_same<T, half>::value> {};
enum class method { plain, fancy, default_method = fancy };
enum load { direct, cached };
enum class target_arch : unsigned int { invalid = 0, gfx803, gfx90a, gfx942, gfx1100, gfx1102, gfx1200, unknown = 99 };
enum class gen { unknown, gcn3, cdna2, cdna3, rdna3, rdna4 };
enum class gpu { generic, mi210, mi300x, mi300a, mi325x, rx7900, rx9060 };
enum class rep { amdgcn };
constexpr gen gen_from_target_arch(target_arch arch)
{
    switch(arch)
    {
        case target_arch::gfx803: return gen::gcn3;
        case target_arch::gfx90a: return gen::cdna2;
        case target_arch::gfx942: return gen::cdna3;
        case target_arch::gfx1100:
        case target_arch::gfx1102: return gen::rdna3;
        case target_arch::gfx1200: return gen::rdna4;
        default: return gen::unknown;
    }
}
template<gen, target_arch = target_arch::unknown, gpu = gpu::generic, rep = rep::amdgcn> struct comp_target {};
template<class...> struct comp_targets {};
struct launch { unsigned int block = 64; unsigned int items = 1; unsigned int limit = NO_LIMIT; };
struct params
{
    launch kernel{};
    unsigned int branch = 0;
    launch second = {32, 2};
    method how = method::default_method;
    bool wide = false;
    load loading = direct;
};
template<class...> constexpr params params_base() { return {}; }
END_ROCPRIM_NAMESPACE
"""
# The compiler picks the overload and the branch. The choice of the target is rocPRIM's rule, written out here.
PROGRAM = r"""
#include <cstdio>
#include <initializer_list>
using namespace rocprim;
struct Hardware { gen generation; target_arch arch; gpu card; };
struct Result { Hardware target; params values; };
template<gen G, target_arch A, gpu C> constexpr Hardware hardware(comp_target<G, A, C>) { return {G, A, C}; }
int closeness(Hardware target, Hardware device)
{
    if(target.generation == gen::unknown) return 1;
    if(target.card != gpu::generic && target.card == device.card) return 4;
    return target.arch == device.arch ? 3 : target.generation == device.generation ? 2 : 0;
}
void print(const char* name, launch one)
{
    std::printf("\"%s\": {\"block\": %u, \"items\": %u, \"limit\": %u}, ", name, one.block, one.items, one.limit);
}
template<std::size_t N> void answer(const Result (&results)[N])
{
    for(Hardware device : {DEVICES})
    {
        const Result* best = results;
        for(const Result& one : results)
            if(closeness(one.target, device) >= closeness(best->target, device)) best = &one;
        params found = best->values;
        if(!found.branch) { std::puts("{}"); continue; }
        std::printf("{");
        print("kernel", found.kernel);
        print("second", found.second);
        std::printf("\"branch\": %u, \"how\": \"%s\", \"wide\": %s, \"loading\": \"%s\"}\n", found.branch,
            found.how == method::plain ? "plain" : "fancy", found.wide ? "true" : "false",
            found.loading == direct ? "direct" : "cached");
    }
}
"""
GPUS = {
    "mi210": ("cdna2", "gfx90a"),
    "mi300x": ("cdna3", "gfx942"),
    "mi300a": ("cdna3", "gfx942"),
    "mi325x": ("cdna3", "gfx942"),
    "rx7900": ("rdna3", "gfx1100"),
    "rx9060": ("rdna4", "gfx1200"),
}
DEVICES = {gpu: (arch, gpu) for gpu, (_, arch) in GPUS.items()} | {
    arch: (arch, "generic") for arch in ("gfx803", "gfx90a", "gfx942", "gfx1100", "gfx1102", "gfx1200", "unknown")
}
TYPES = [
    "int8_t",
    "short",
    "int",
    "unsigned int",
    "int64_t",
    "float",
    "double",
    "rocprim::half",
    "rocprim::empty_type",
    "struct3",
    "struct16",
]
OTHER = "comp_target<gen::unknown, target_arch::unknown, gpu::generic, rep::amdgcn>"


class Header:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.name = f"h{seed}"
        self.types = ["key_type", "value_type"][: self.random.randint(1, 2)]
        self.numbers = ["channels"] if self.random.random() < 0.3 else []
        self.branches = 0
        gpus = self.random.sample(sorted(GPUS), self.random.randint(1, 4))
        targets = [f"comp_target<gen::{GPUS[gpu][0]}, target_arch::{GPUS[gpu][1]}, gpu::{gpu}>" for gpu in gpus]
        if seed % 8 == 0:
            body = self.formula() if seed % 16 else self.body(typed=True)
            pickers = [
                f"template<class Target, {self.declared()}> constexpr auto {self.name}_config_picker() {{{body}}}"
            ]
        else:
            pickers = [self.picker(targets[0], self.declared(), self.body())]
            for index, target in enumerate([*targets[1:], OTHER], 1):
                if self.random.random() < (0.8 if target == OTHER else 0.2):
                    pickers.append(self.delegate(target, self.random.choice(targets[:index])))
                else:
                    pickers.append(self.picker(target, self.declared(), self.body()))
        listed = self.random.sample([*targets, OTHER], len(targets) + 1)
        pickers.append(f"using {self.name}_targets = comp_targets<{', '.join(listed)}>;")
        self.text = "\n".join(['#include "stubs.hpp"', "BEGIN_ROCPRIM_NAMESPACE", *pickers, "END_ROCPRIM_NAMESPACE\n"])
        self.questions = [
            {name: self.random.choice(TYPES) for name in self.types}
            | {name: self.random.randint(1, 3) for name in self.numbers}
            for _ in range(QUESTIONS)
        ]

    def declared(self):
        return ", ".join([*(f"class {name}" for name in self.types), *(f"unsigned {name}" for name in self.numbers)])

    def picker(self, target, parameters, body):
        guard = self.random.choice([f"std::is_same<Target, {target}>::value", f"std::is_same_v<Target,\n{target}>"])
        result = self.random.choice(
            [f"std::enable_if_t<{guard}, params>", f"typename std::enable_if<{guard}, params>::type"]
        )
        head = self.random.choice(
            [f"auto {self.name}_config_picker()\n -> {result}", f"{result} {self.name}_config_picker()"]
        )
        return f"template<class Target, {parameters}>\nconstexpr {head}\n{{\n{body}\n}}"

    def delegate(self, target, called):
        forms = [(self.declared(), ", ".join(self.types + self.numbers))]
        if not self.numbers:
            forms += [("class... Args", "Args..."), ("class key_type, typename ...Rest", "key_type, Rest ...")]
        parameters, arguments = self.random.choice(forms)
        return self.picker(target, parameters, f"return {self.name}_config_picker<{called}, {arguments}>();")

    def formula(self):
        return f"return params_base<{', '.join(self.types)}>();"

    def body(self, typed=False):
        text = ""
        for _ in range(self.random.randint(0, 6)):
            result = self.formula() if self.random.random() < 0.1 else self.values(typed)
            text += f"// CONFIG: {{'ipt': 9}}\nif constexpr({self.condition(2)})\n"
            text += self.random.choice([result, f"{{\n{result}\n}}"]) + self.random.choice(["\n", "\n", "\nelse\n"])
        return text + (self.values(typed) if self.random.random() < 0.2 else self.formula())

    def condition(self, depth):
        choice = self.random.choice
        if depth and self.random.random() < 0.7:
            left, right = self.condition(depth - 1), self.condition(depth - 1)
            return choice(["{} && {}", "({}) && ({})", "{} || {}", "!({} || {})", "(({} && {}))"]).format(left, right)
        one, sign, size = (
            choice(self.types),
            choice(["<=", "<=", ">", ">", "<", ">=", "==", "!="]),
            choice([1, 2, 4, 8, 16]),
        )
        negation = choice(["", "!"])
        return choice(
            [
                f"(sizeof({one}) {sign} {size})",
                f"sizeof({one}) {sign} {size}",
                f"({size}u {sign} sizeof({one}))",
                f"(sizeof({one}) {sign} sizeof({choice(TYPES)}))",
                f"{negation}bool(rocprim::is_floating_point<{one}>::value)",
                f"{negation}std::is_floating_point_v<{one}>",
                f"({negation}std::is_same<{one}, {choice(TYPES)}>::value)",
                f"{negation}std::is_same_v<rocprim::empty_type, {one}>",
                # The reader refuses a number under `!`, so that comes only at the top.
                *([f"(channels == {choice([1, 2, 3])})"] * 20 if self.numbers and depth == 2 else []),
            ]
        )

    def values(self, typed):
        choice = self.random.choice
        self.branches += 1

        def launch():
            numbers = [choice(["256", "4u", "0x80", "(1 << 17) + 70000", "3 * 5 - 1", "010"]) for _ in range(3)]
            return f"{choice(['', '', 'launch'])}{{{', '.join(numbers[: self.random.randint(0, 3)])}}}"

        how = choice(["method::plain", "::rocprim::method::fancy", "rocprim::method::default_method"])
        loading = choice(["direct", "::rocprim::cached", "load::cached"])
        items = [launch(), str(self.branches), launch(), how, choice(["true", "false", "1", "0"]), loading]
        struct = "params" if typed else choice(["params", "params", ""])
        return f"return {struct}{{\n{', '.join(items[: self.random.randint(2, 6)])}{choice(['', ','])}\n}};"

    def asking(self):
        """A function that prints the answers."""
        lines = []
        for question in self.questions:
            call = f"{self.name}_config_picker<T, {', '.join(map(str, question.values()))}>()"
            lines.append(f"{{ static constexpr Result all[] = {{{{hardware(T{{}}), {call}}}...}}; answer(all); }}")
        return f"template<class... T> void {self.name}(comp_targets<T...>) {{ {' '.join(lines)} }}\n"


def compiled_answers(headers, folder):
    devices = ", ".join(
        f"Hardware{{gen_from_target_arch(target_arch::{arch}), target_arch::{arch}, gpu::{gpu}}}"
        for arch, gpu in DEVICES.values()
    )
    text = "".join(f'#include "{header.name}.hpp"\n' for header in headers) + PROGRAM.replace("DEVICES", devices)
    text += "".join(header.asking() for header in headers)
    text += f"int main() {{ {' '.join(f'{header.name}({header.name}_targets{{}});' for header in headers)} }}\n"
    (folder / "main.cpp").write_text(text)
    built = subprocess.run(
        ["g++", "-std=c++17", "-w", "main.cpp", "-o", "main"], cwd=folder, capture_output=True, text=True
    )
    assert built.returncode == 0, built.stderr[:3000]
    return map(json.loads, subprocess.run([folder / "main"], capture_output=True, check=True).stdout.splitlines())


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
def test_every_lookup_agrees_with_the_compiler(tmp_path):
    headers = [Header(seed) for seed in SEEDS]
    (tmp_path / "stubs.hpp").write_text(STUBS)
    for header in headers:
        (tmp_path / f"{header.name}.hpp").write_text(header.text)
    expected = compiled_answers(headers, tmp_path)
    kinds = Counter()
    for header in headers:
        table = tuned.read(tmp_path / f"{header.name}.hpp")
        assert table.diagnostics == [], header.text
        for question in header.questions:
            for device in DEVICES:
                answer = table.lookup(device, **question)
                # As text, so that `true` is not taken for `1`.
                ours, theirs = (json.dumps(one, sort_keys=True) for one in (answer.params, next(expected)))
                assert ours == theirs, f"{device} {question}\n{header.text}"
                kinds[answer.kind] += 1
    assert next(expected, None) is None
    assert all(kinds[kind] > kinds.total() / 10 for kind in ("exact", "fallback", "untuned")), kinds
