"""The console as people use it. One file, so that one browser and one cluster serve every test."""

import csv
import re
from pathlib import Path

from playwright.sync_api import expect

from fairlog import Client
from fairlog.projections import audits
from fairlog.server.app import CONSOLE

MARKUP = "<img src=x class=injected>"


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True).first


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def row(page, text):
    return page.locator("tbody tr", has_text=text)


def submit(page, **fields):
    button(page, "Submit a job").click()
    dialog = page.get_by_role("dialog")
    for name, value in fields.items():
        dialog.locator(f"[name={name}]").fill(value)
    button(dialog, "Submit").click()
    return dialog


def enter(box, text):
    box.fill(text)
    box.press("Enter")


def test_sign_in_submit_run_get_preempted_read_why_slide_back_and_audit(live, page):
    page.goto(f"{live.url}/#token={live.token}")
    expect(region(page, "Pool default")).to_contain_text("0 of 2")
    assert live.token not in page.url

    link(page, "Jobs").click()
    expect(page.get_by_text("No jobs yet")).to_be_visible()
    submit(page, name="train", command="echo epoch one; exec sleep 600", gpu="2")
    expect(row(page, "train")).to_contain_text("running")
    link(row(page, "train"), "train").click()
    expect(region(page, "Output")).to_contain_text("epoch one")

    with Client(live.cli.address) as client:
        client.apply({"config": {"priority_classes": {"urgent": {"priority": 100}}}})
        client.submit(name="hotfix", command="exec sleep 600", resources={"gpu": 2}, priority_class="urgent")
    expect(region(page, "Preemptions")).to_contain_text("Preempted by hotfix")
    expect(region(page, "Explanation")).to_contain_text(
        re.compile(r"Why it was preempted in cycle \d+ \(rule: class\)")
    )
    expect(region(page, "Timeline")).to_contain_text("preempted for hotfix")
    cycle = int(region(page, "Preemptions").get_by_role("link", name="cycle").inner_text().split()[1])
    link(region(page, "Preemptions"), "hotfix").click()
    expect(region(page, "It preempted")).to_contain_text("train")
    expect(page.locator(".heading")).to_contain_text("running")

    link(page, "Jobs").click()
    expect(row(page, "train")).to_contain_text("queued")
    slider = page.get_by_role("slider", name="Cycle")
    slider.fill(str(cycle - 1))
    expect(row(page, "train")).to_contain_text("running")
    expect(row(page, "hotfix")).to_have_count(0)
    expect(button(page, "Submit a job")).to_be_disabled()
    slider.press("ArrowRight")
    button(page, "Decisions").click()
    expect(page.get_by_role("complementary")).to_contain_text("train preempted for hotfix")
    button(page, "Add nodes").click()
    button(page, "Decide it again").click()
    expect(region(page, "What if").locator("li", has=page.get_by_role("link", name="train"))).to_contain_text(
        "keeps running"
    )

    link(page, "Audits").click()
    page.get_by_role("link", name="Who or what preempted this job?").click()
    page.get_by_label("Job", exact=True).fill("train")
    button(page, "Run").click()
    expect(row(page, "train")).to_contain_text("hotfix")
    expect(region(page, "Preemptions by the claimant's queue")).to_contain_text("default")
    button(page, "One cycle back").click()
    expect(page.get_by_text("No rows")).to_be_visible()


def test_markup_in_names_labels_and_output_stays_text(live, page):
    live.open(page, "/jobs?panel=cycle")
    submit(page, name=MARKUP, command=f"echo '{MARKUP}'; exec sleep 600", labels=f"note={MARKUP}")
    link(row(page, MARKUP), MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(region(page, "Details")).to_contain_text(f"note={MARKUP}")
    for name in ("Output", "Explanation"):
        expect(region(page, name)).to_contain_text(MARKUP)
    expect(page.locator(".injected")).to_have_count(0)
    for view in ("/nodes?node=here", "/audits/oldest-jobs", "/sql?query=FROM jobs", f"/jobs?search={MARKUP}"):
        page.goto(f"{live.url}/#{view}")
        expect(row(page, MARKUP)).to_have_count(1)
        expect(page.locator(".injected")).to_have_count(0)


def test_no_script_can_turn_text_into_markup():
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|DOMParser|ContextualFragment|srcdoc")
    scripts = list(CONSOLE.rglob("*.js"))
    assert scripts
    assert [script.name for script in scripts if sinks.search(script.read_text())] == []


def test_bulk_actions_reach_the_selected_jobs_and_live_updates_leave_typing_alone(live, page):
    live.open(page, "/jobs?job_set=bulk&sort=name")
    expect(page.get_by_text("No job matches")).to_be_visible()
    page.get_by_label("User").press_sequentially("half-typ")
    with Client(live.cli.address) as client:
        client.submit([{"name": f"wide-{n}", "command": "true", "job_set": "bulk", "replicas": 9} for n in range(3)])
    expect(row(page, "wide-")).to_have_count(3)
    expect(page.get_by_label("User")).to_be_focused()
    expect(page.get_by_label("User")).to_have_value("half-typ")
    page.get_by_label("User").clear()

    page.get_by_label("Select wide-0").check()
    button(page, "Select all that match").click()
    expect(page.get_by_role("toolbar")).to_contain_text("3 jobs selected")
    button(page, "Set priority…").click()
    enter(page.get_by_role("spinbutton"), "77")
    expect(page.get_by_role("cell", name="77", exact=True)).to_have_count(3)
    page.get_by_label("Select all on this page").check()
    page.get_by_label("Select wide-1").uncheck()
    button(page, "Cancel…").click()
    button(page, "Cancel 2 jobs").click()
    expect(page.locator("tbody .badge")).to_have_text(["cancelled", "pending", "cancelled"])


def test_a_node_is_cordoned_from_the_map(live, page):
    live.open(page, "/nodes")
    link(page, "here").click()
    expect(region(page, "Node here")).to_be_focused()
    for verb, state in (("Cordon", "cordoned"), ("Uncordon", "ready")):
        button(page, f"{verb}…").click()
        button(page, verb).click()
        expect(page.locator(".node")).to_have_attribute("data-node", state)


def test_a_bad_submission_names_its_field_and_keeps_the_form(live, page):
    live.open(page, "/jobs")
    dialog = submit(page, command="true", memory="lots")
    expect(dialog.get_by_role("alert")).to_contain_text("resources.memory")
    dialog.get_by_label("Memory").clear()
    dialog.get_by_label("Queue").fill("nowhere")
    button(dialog, "Submit").click()
    expect(dialog.get_by_role("alert")).to_contain_text("nowhere")
    expect(dialog.get_by_label("Command")).to_have_value("true")


def test_a_shared_address_opens_after_signing_in_and_signing_out_forgets_the_token(recorded, page):
    page.goto(f"{recorded.url}/#/jobs?cycle=1&sort=-name")
    enter(page.get_by_label("Token"), "fl_wrong")
    expect(page.get_by_role("alert")).to_contain_text("not known here")
    enter(page.get_by_label("Token"), recorded.token)
    expect(page.locator("tbody .name")).to_have_text(["pretrain", "finetune"])
    button(page, "Sign out").click()
    page.reload()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_jobs_are_paged_grouped_and_filtered_by_keyboard(recorded, page):
    recorded.open(page, "/audits")
    page.keyboard.press("2")
    expect(page.locator("tbody tr")).to_have_count(50)
    link(page, "Next page").press("Enter")
    expect(page.locator("tbody tr")).to_have_count(13)
    page.get_by_label("Group").select_option("queue")
    expect(row(page, "research")).to_contain_text("62")
    link(page, "research").press("Enter")
    expect(page.get_by_label("Queue", exact=True)).to_have_value("research")
    page.keyboard.press("/")
    page.keyboard.type("t\n")
    expect(page.locator("tbody .name")).to_have_text(["pretrain", "finetune"])


def test_a_change_is_drawn_before_any_timer_or_further_click(recorded, page):
    recorded.open(page, "/jobs")
    tick = "async box => { box.click(); await null; return document.querySelector('[role=toolbar]')?.textContent }"
    assert "1 job selected" in page.get_by_label("Select smoke-test").evaluate(tick)


def test_the_map_shows_pods_holds_and_foreign_pods_at_any_cycle(recorded, page):
    recorded.open(page, "/nodes?node=gpu-0")
    expect(region(page, "Node gpu-0")).to_contain_text(f"note={MARKUP}")
    expect(page.locator(".node", has=page.locator(".stopping"))).to_contain_text("held: smoke-test")
    expect(page.locator(".node .foreign")).to_have_attribute("title", "Foreign pod <b>guest: 2 GPUs")
    enter(page.get_by_label("Go to a cycle or a time"), "90m ago")
    expect(page.locator(".node .held")).to_have_count(0)
    expect(page.locator(".slots a")).to_have_count(2)


def test_every_audit_runs_and_those_with_rows_have_a_chart(recorded, page):
    recorded.open(page, "/audits")
    without_rows = {"preempted-often", "under-guarantee", "idle-gpus", "started-before"}
    for name in audits.NAMES:
        page.goto(f"{recorded.url}/#/audits/{name}")
        expect(page.get_by_role("heading", level=1)).to_have_text(audits.find_audit(name).question)
        expect(region(page, "Result")).to_be_visible()
        if name not in without_rows:
            expect(page.locator(".bars, .chart").first).to_be_visible()


def test_sql_shows_the_schema_errors_and_rows_and_downloads_them(recorded, page):
    recorded.open(page, "/sql?cycle=1")
    region(page, "Schema").get_by_text("preemptions", exact=True).first.click()
    expect(page.get_by_text("The job that lost pods.")).to_be_visible()
    page.get_by_label("Query").fill("SELECT nonsense FROM jobs")
    button(page, "Run").click()
    expect(page.get_by_role("alert")).to_contain_text("nonsense")
    page.get_by_label("Query").fill("SELECT name FROM jobs ORDER BY 1")
    page.keyboard.press("Control+Enter")
    expect(page.locator("tbody td")).to_have_text(["finetune", "pretrain"])
    with page.expect_download() as saved:
        button(page, "CSV").click()
    assert list(csv.reader(Path(saved.value.path()).read_text().splitlines())) == [["name"], ["finetune"], ["pretrain"]]


def test_a_wrong_address_says_what_is_wrong(recorded, page):
    for view, words in {"/nowhere": "No such page", "/jobs/%E0": "no job", "/?cycle=soon": "cycle: should be"}.items():
        recorded.open(page, view)
        expect(page.get_by_role("main")).to_contain_text(words)


def test_it_says_when_it_is_cut_off_and_recovers(recorded, page):
    page.route("**/api/**", lambda route: route.abort())
    recorded.open(page)
    expect(page.get_by_text("Cut off from the server")).to_be_visible()
    page.unroute("**/api/**")
    expect(region(page, "Share against fair share")).to_contain_text("research")
    expect(page.get_by_text("Cut off from the server")).to_have_count(0)


def test_it_is_light_or_dark_as_the_system_is_until_the_user_chooses(recorded, page):
    light, dark = "rgb(245, 246, 249)", "rgb(14, 17, 23)"
    recorded.open(page, "/audits")
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.keyboard.press("t")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)
