import setpoint


def compose(*overrides):
    return setpoint.load(dict, overrides=list(overrides), hydra="conf/config.yaml")


def test_values_of_a_dict_named_by_a_relative_key(write):
    """https://github.com/omry/omegaconf/issues/942"""
    write(
        "conf/config.yaml",
        """
        data:
          sizes: {train: 80, dev: 20}
          names: "${oc.dict.keys: .sizes}"
          counts: "${oc.dict.values: .sizes}"
        """,
    )
    data = compose()["data"]
    assert (data["names"], data["counts"]) == (["train", "dev"], [80, 20])


def test_select_above_the_root_gives_its_default(write):
    """https://github.com/omry/omegaconf/pull/1303"""
    write("conf/config.yaml", "width: ${oc.select:..hidden,64}")
    assert compose() == {"width": 64}
