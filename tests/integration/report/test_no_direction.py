from tiny import tiny_project


def test_a_study_in_which_no_cav_has_a_direction_still_gets_its_report(tmp_path):
    import keras

    project = tiny_project(tmp_path, with_model=False)
    dead = keras.layers.Dense(4, "relu", kernel_initializer="zeros", name="dead")
    keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Flatten(), dead, keras.layers.Dense(3)]).save(
        tmp_path / "tiny.keras"
    )
    project.study["models"]["tiny"]["layers"] = ["dead"]
    output = " ".join(project.command_line().output.split())
    assert "48 runs found no direction" in output
    assert "gets only 0 of the 12 images of “cold” right" in output
    assert set(project.table("summary")["verdict"]) == {"no evidence"}
