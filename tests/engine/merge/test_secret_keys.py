import setpoint


def test_the_key_that_a_misspelt_secret_likely_means_is_kept_secret(write):
    write("a.yaml", "hub: {phrase: open-sesame}")
    run = setpoint.load(setpoint.Resolved[dict], "a.yaml", secrets=["hub.phrse"])
    assert "open-sesame" not in setpoint.dump(run)
    assert "to show it, list `!hub.phrase`" in str(run.warnings[0])
    run = setpoint.load(setpoint.Resolved[dict], "a.yaml", secrets=["hub.phrse", "!hub.phrase"])
    assert "open-sesame" in setpoint.dump(run)
    assert not run.warnings
