"""The Registry page, with other people and failing services around it."""

from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from support.browser import PATIENCE, hanging_api, lone_dashboard, open_page
from support.proxy import FaultyProxy
from support.registering import at_threshold, copy_version, corrupt
from support.servers import eventually

from plumeline.registry.history import whoami

MODEL = "dcnfyolo"


@pytest.fixture(autouse=True)
def first_champion(stack):
    stack.registry.set_alias(MODEL, "champion", 1)
    stack.registry.set_alias(MODEL, "challenger", 2)
    eventually(lambda: stack.status()["live"] == 1)


@pytest.fixture(scope="module")
def guarded(stack, tmp_path_factory):
    """A dashboard with a secret. MLflow fails those of its requests whose path holds `failing`."""
    board = SimpleNamespace(failing=None)
    with (
        FaultyProxy(stack.mlflow, lambda _, path: board.failing and board.failing in path and 500) as mlflow,
        lone_dashboard(
            tmp_path_factory.mktemp("guarded"),
            PLUMELINE_ADMIN_SECRET="secret",
            PLUMELINE_URL=stack.url,
            MLFLOW_TRACKING_URI=mlflow.url,
        ) as url,
    ):
        board.url = f"{url}/registry"
        yield board


def shows(visitor, label, value):
    metric = visitor.page.get_by_test_id("stMetric").filter(has_text=label)
    expect(metric).to_contain_text(value, timeout=PATIENCE)


def test_a_promotion_is_of_the_chosen_candidate_and_others_see_it(stack, tmp_path):
    chosen = copy_version(stack.registry, MODEL, tmp_path / "a", description="<script>alert(1)</script>")
    with open_page(f"{stack.dashboard}/registry") as visitor:
        visitor.sees("Ready", "non-commercial", "<script>alert(1)</script>", " UTC", "MLflow")
        visitor.page.wait_for_url("**candidate=2")
        watcher = visitor.another(
            f"{stack.dashboard}/registry", extra_http_headers={"X-Forwarded-For": "192.0.2.1"}
        )
        watcher.sees("Only engineers can promote")
        visitor.choose("Candidate", f"Version {chosen}")

        trained = copy_version(stack.registry, MODEL, tmp_path / "b")
        stack.registry.set_alias(MODEL, "challenger", trained)
        shows(visitor, "Challenger", f"Version {trained}")
        visitor.click("Promote")
        visitor.sees("The gate agrees", f"DCNFYOLO version {chosen} would replace version 1")
        visitor.page.get_by_role("textbox", name="Reason").fill("Typed while the registry changed")
        stack.registry.set_alias(MODEL, "challenger", 2)
        shows(watcher, "Challenger", "Version 2")
        assert stack.status()["live"] == 1
        visitor.click(f"Promote version {chosen}")
        visitor.sees(f"Version {chosen} is live")
        assert stack.status()["live"] == chosen
        watcher.sees("Typed while the registry changed", whoami())
        shows(watcher, "Live", f"Version {chosen}")

        visitor.click("Roll back")
        visitor.click("Roll back to version 1")
        visitor.sees("Version 1 is live")


def test_a_sign_in_outlasts_a_reload_and_goes_on_the_record(stack, guarded, tmp_path):
    deaf = copy_version(stack.registry, MODEL, tmp_path / "deaf", at_threshold(0.9999))
    reason = "Because of the drill. " * 30 + "The end."
    with open_page(f"{guarded.url}?candidate={deaf}") as visitor:
        visitor.sees("Sign in to promote")
        visitor.sign_in("night <b>shift</b>", "secret")
        visitor.sees("Signed in as night <b>shift</b>")
        visitor.page.reload()
        visitor.click("Promote")
        visitor.click(f"Promote version {deaf} anyway")
        visitor.sees("The gate refuses", "needs a reason")
        visitor.page.get_by_role("textbox", name="Reason").fill(reason)
        visitor.click(f"Promote version {deaf} anyway")
        visitor.sees(f"Version {deaf} is live")
        latest = visitor.page.locator("table").last.locator("tbody tr").first.inner_text()
        assert all(words in latest for words in ("night <b>shift</b>", reason, "Refused: "))
        assert "Passed: " not in latest

        visitor.click("Roll back")
        visitor.sees(f"would replace version {deaf}")
        other_tab = visitor.another(guarded.url, storage_state=visitor.page.context.storage_state())
        other_tab.page.get_by_role("button", name="Sign out").click()
        other_tab.sees("Sign in to promote")
        visitor.click("Roll back to version 1")
        visitor.sees("Version 1 is not the champion", "no longer signed in", "Sign in to promote")
        visitor.page.reload()
        visitor.sees("Sign in to promote")


def test_the_page_stays_true_through_a_failed_move_a_rival_and_outages(stack, guarded, tmp_path):
    ours, theirs = (copy_version(stack.registry, MODEL, tmp_path / name) for name in "ab")
    with open_page(f"{guarded.url}?candidate={ours}") as visitor:
        visitor.sign_in("night shift", "secret")
        visitor.click("Promote")
        visitor.page.get_by_role("textbox", name="Reason").fill("Typed once")
        guarded.failing = "registered-models/create"
        visitor.click(f"Promote version {ours}")
        visitor.sees(f"Version {ours} is not the champion", "MLflow failed")
        guarded.failing = None

        visitor.click("Promote")
        visitor.sees("would replace version 1")
        expect(visitor.page.get_by_role("textbox", name="Reason")).to_have_value("Typed once")
        stack.run("promote", MODEL, theirs)
        visitor.click(f"Promote version {ours}")
        visitor.sees(f"meanwhile {whoami()} made version {theirs} the champion")
        assert "plumeline models" not in visitor.text()

        with hanging_api(stack):
            visitor.click("Promote")
            visitor.sees(f"would replace version {theirs}")
            visitor.click(f"Promote version {ours}")
            visitor.sees("What is live is unknown", "No service has reported that it is live")
            shows(visitor, "Champion", f"Version {ours}")
        visitor.sees(f"Version {ours} is live")

        visitor.click("Roll back")
        visitor.sees(f"would replace version {ours}")
        guarded.failing = "/"
        visitor.page.get_by_role("button", name="Roll back to").click()
        visitor.sees("The versions and the history are unknown", "was not confirmed")
        shows(visitor, "Live", f"Version {ours}")
        guarded.failing = None
        shows(visitor, "Champion", f"Version {ours}")


def test_a_failed_rollout_and_a_deleted_champion_show_as_they_happen(stack, tmp_path):
    good = copy_version(stack.registry, MODEL, tmp_path / "good")
    bad = copy_version(stack.registry, MODEL, tmp_path / "bad", corrupt)
    with open_page(f"{stack.dashboard}/registry", width=390) as visitor:
        visitor.sees("History")
        stack.registry.set_alias(MODEL, "champion", bad)
        visitor.sees("The champion is not live", "Version 1 goes on serving")
        expect(visitor.page.locator("table").last).to_contain_text("corrupt", timeout=PATIENCE)

        stack.registry.set_alias(MODEL, "champion", good)
        shows(visitor, "Live", f"Version {good}")
        stack.registry.client.delete_model_version(MODEL, str(good))
        visitor.sees("There is no champion", f"Version {good} was deleted")
        visitor.click("Roll back")
        visitor.click("Roll back to version 1")
        visitor.sees("Version 1 is live")
