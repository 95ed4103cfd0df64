import pytest

import setpoint
from setpoint.dialects.hydra.release import follows_1_4


def compose(*overrides):
    return setpoint.load(dict, overrides=list(overrides), hydra="conf/config.yaml")


def test_override_does_not_replace_an_appended_option_in_silence(write):
    """https://github.com/hydra-ecosystem/hydra/issues/3318"""
    write("conf/config.yaml", "defaults:\n  - override optim: sgd\n")
    write("conf/optim/sgd.yaml", "name: sgd")
    write("conf/optim/adam.yaml", "name: adam")
    refusal = "has no `optim` to override" if follows_1_4() else "would replace `.optim=adam` with `sgd`"
    with pytest.raises(setpoint.ConfigError, match=refusal):
        compose("+optim=adam")
    assert compose("+optim=adam", "optim=adam") == {"optim": {"name": "adam"}}


def test_option_chosen_in_a_list_can_be_deleted(write):
    """https://github.com/hydra-ecosystem/hydra/issues/2843"""
    write("conf/config.yaml", "defaults:\n  - logger: [csv]\n  - _self_\nseed: 1\n")
    write("conf/logger/csv.yaml", "csv: {folder: logs}")
    assert compose("~logger=csv") == {"seed": 1}


def test_entry_that_is_both_optional_and_an_override_is_not_half_honoured(write):
    """https://github.com/hydra-ecosystem/hydra/issues/3405"""
    write("conf/config.yaml", "defaults:\n  - common\n  - optional override optim: absent\n")
    write("conf/common.yaml", "defaults:\n  - optim: sgd\n")
    write("conf/optim/sgd.yaml", "name: sgd")
    with pytest.raises(setpoint.ConfigError, match="`optional` has no effect on an `override`"):
        compose()
