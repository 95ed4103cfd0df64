"""An installed package counts only if it is a version that the project asks for."""

import pytest


@pytest.fixture
def checked(write, run, tmp_path):
    write("site/heavy/__init__.py", "class Net:\n    def __init__(self, width): ...")
    write("site/heavy_lib-2.1.0.dist-info/METADATA", "Name: heavy-lib\nVersion: 2.1.0")
    write("site/heavy_lib-2.1.0.dist-info/RECORD", "heavy/__init__.py,,")
    write("lab/.project-root"), write("lab/configs/a.yaml", "net: {_target_: heavy.Net, depth: 1}")

    def checked(name, text, *words):
        write(f"lab/{name}", text)
        return run("check", ".", *words, cwd=tmp_path / "lab", env={"PYTHONPATH": str(tmp_path / "site")})

    return checked


@pytest.mark.parametrize(
    ("name", "text", "counts"),
    [
        ("requirements.txt", "other==1", True),
        ("requirements.txt", "heavy-lib>=2\n# heavy-lib==1", True),
        ("requirements.txt", "Heavy_Lib[extra] >= 1.0, < 2  # old\r\n", False),
        ("requirements/train.txt", "heavy-lib @ git+https://example.invalid/heavy.git@abc", False),
        ("setup.py", "setup(install_requires=['heavy-lib==1.*'])", False),
        ("pyproject.toml", '[project]\ndependencies = ["heavy-lib~=2.0"]', True),
        ("pyproject.toml", '[tool.poetry.dependencies]\nheavy-lib = "^2.0"', True),
        ("pyproject.toml", '[tool.poetry.dependencies]\nheavy-lib = {version = "^1.4"}', False),
        ("environment.yml", "name: a\ndependencies:\n  - heavy-lib=1.4", False),
    ],
)
def test_a_pin(checked, name, text, counts):
    done = checked(name, text)
    assert done.returncode == counts
    assert ("not read, since the project asks for other versions: heavy-lib 2.1.0" in done.stderr) != counts


def test_a_folder_that_is_named_counts_anyway(checked):
    assert checked("requirements.txt", "heavy-lib<2", "--source", "../site").returncode == 1
