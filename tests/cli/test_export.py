import json

SCENARIO = "nodes: [{name: box, resources: {cpu: 1}}]\nsteps: [submit: {name: train, count: 3}, cycle: 1]"


def test_an_export_runs_as_a_scenario(cli):
    (cli.folder / "first.yaml").write_text(SCENARIO)
    cli("scenario", "first.yaml", "--log", cli.address)
    done = cli("replay", "export")
    assert (done.stderr, "train" in done.stdout) == ("", False)
    (cli.folder / "case.yaml").write_text(done.stdout)
    (cli.folder / "wrong.yaml").write_text(done.stdout.replace("lease: 0", "lease: 7"))
    (cli.folder / "case.json").write_text(cli("replay", "export", "--cycle=1", "--no-mask", "--format=json").stdout)
    [case] = json.loads((cli.folder / "case.json").read_text())
    assert case["steps"][-1]["expect"]["decisions"][0]["job_id"] == "train-0"
    results = cli.rows("scenario", "case.yaml", "case.json", "wrong.yaml", code=1)
    assert [each["passed"] for each in results] == [True, True, False]


def test_a_job_that_has_ended_is_exported_at_the_cycle_that_placed_it(cli):
    scenario = """
    nodes: [{name: box, resources: {cpu: 1}}]
    steps: [cycle: 1, submit: {name: a}, cycle: 1, finish: {job: a}, cycle: settle, submit: {name: b}, cycle: 1]
    """
    cli("scenario", "-", "--log", cli.address, input=scenario)
    assert cli("replay", "export", "--job=a").stdout == cli("replay", "export", "--job=a", "--cycle=2").stdout
