def test_the_demo_runs_to_its_end_in_a_log_of_its_own(cli, tmp_path):
    cli.env["TMPDIR"] = str(tmp_path)
    shown = cli("demo").stdout
    assert shown.count("preempted, and queued again") == 2
    assert "finished at step" in shown
    assert "Verified" in shown
    assert not (tmp_path / "log").exists()

    (kept,) = map(str, tmp_path.glob("fairlog-demo-*"))
    assert [row["state"] for row in cli.rows("jobs", "--log", kept)] == ["succeeded"] * 6
    assert "already holds a log" in cli("demo", "--log", kept, code=2).stderr
