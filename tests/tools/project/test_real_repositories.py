"""On real repositories, `check .` finds the known faults and no others."""

import json
import random
import re
import shutil

import pytest
import yaml

pytestmark = pytest.mark.slow


# Real mistakes that the corpus does not list: keys that nothing takes, `truez` for a bool, flags for a
# Hydra program, and doubled backslashes.
FURTHER = {
    "isaacgymenvs": [("isaacgymenvs/cfg/task/Trifinger.yaml", 6)],
    "torchrl": [("examples/rlhf/train.py", 10)] * 2,
    "lm-eval": [
        ("lm_eval/tasks/score/agi_eval/score_option_order_robustness_agieval.yaml", 37),
        *(("lm_eval/tasks/score/non_greedy.sh", line) for line in (39, 41, 42, 43, 44, 45)),
    ],
    "mmdet": [
        ("mmdet/.mim/configs/cascade_rpn/cascade-rpn_r50-caffe_fpn_1x_coco.py", 19),
        ("mmdet/.mim/configs/cascade_rpn/cascade-rpn_r50-caffe_fpn_1x_coco.py", 33),
        ("mmdet/.mim/configs/v3det/fcos_swinb_fpn_8x4_sample1e-3_mstrain_v3det_2x.py", 27),
    ],
}


def known(corpus, project):
    listed = json.loads((corpus / "repos" / "faults.json").read_text()).get(project, [])
    return listed + [{"file": file, "line": line} for file, line in FURTHER.get(project, [])]


def places(found):
    return sorted(each.partition(" ")[0] for each in found)


@pytest.mark.parametrize("project", ["diffusion_policy", "fairseq", "isaacgymenvs", "litgpt", "nemo-rl", "torchrl"])
def test_a_repository(corpus, check, project):
    found = check(cwd=corpus / "repos" / project)
    assert places(found) == sorted(f"{fault['file']}:{fault['line']}" for fault in known(corpus, project))


@pytest.mark.parametrize(("project", "folder"), [("lm-eval", "lm_eval"), ("mmdet", "mmdet")])
def test_a_wheel(corpus, peer_sources, check, project, folder):
    found = check(folder, cwd=peer_sources)
    assert places(found) == sorted(f"{fault['file']}:{fault['line']}" for fault in known(corpus, project))


def calls(node, *, is_root=True):
    children = node.value if isinstance(node, yaml.CollectionNode) else []
    if isinstance(node, yaml.MappingNode):
        children = [value for _, value in node.value]
        target = next((value for key, value in node.value if key.value == "_target_"), None)
        if target and re.match(r"(diffusion_policy|torch)\.", target.value) and not is_root:
            yield target, [(key, value) for key, value in node.value if not key.value.startswith("_")]
    for child in children:
        yield from calls(child, is_root=False)


def misspelt(word, chance):
    index = chance.choice([i for i in range(1, len(word)) if word[i].isalpha()])
    return word[:index] + word[index + 1 :]


@pytest.mark.parametrize("kind", ["target", "argument", "type"])
def test_planted_mistakes(corpus, check, tmp_path, kind):
    """One in each file. A wrong type is planted where some source declares that name as a number."""
    pytest.importorskip("torch")
    folder = shutil.copytree(corpus / "repos" / "diffusion_policy", tmp_path / "copy", copy_function=shutil.copyfile)
    chance, planted = random.Random(0), []
    for file in sorted(folder.glob("diffusion_policy/config/**/*.yaml")):
        text, choices = file.read_text(), []
        for target, arguments in calls(yaml.compose(text)) if "video" not in file.name else ():
            source = folder / f"{target.value.rpartition('.')[0].replace('.', '/')}.py"
            typed = re.findall(r"(\w+) *: *(?:int|float)\b", source.read_text() if source.exists() else "")
            choices += {
                "target": [(target, misspelt(target.value, chance))],
                "argument": [(key, misspelt(key.value, chance)) for key, _ in arguments if len(key.value) > 3],
                "type": [(value, "oops") for key, value in arguments if key.value in typed and value.id == "scalar"],
            }[kind]
        if choices:
            node, word = chance.choice(choices)
            file.write_text(text[: node.start_mark.index] + word + text[node.end_mark.index :])
            planted.append(f"{file.relative_to(folder)}:{node.start_mark.line + 1}")
    found = places(check(cwd=folder))
    assert len(planted) >= (4 if kind == "type" else 40)
    assert sum(place in found for place in planted) >= 0.95 * len(planted)
