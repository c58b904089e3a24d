"""The undocumented parts of Gradio that the studio relies on. A Gradio that changes one fails here."""

from pathlib import Path

import gradio as gr
import pytest
from playwright.sync_api import expect

import studio as studio_package
from studio import visitors
from studio.widgets.events import in_browser
from studio.widgets.files import current_request, current_visitor

PATCH = (Path(studio_package.__file__).with_name("static") / "speed.js").read_text(encoding="utf-8")
# Records whether each widget that the status tracker is given is an event's input or its output.
SPY = """async () => {
    const script = performance.getEntriesByType("resource").find((entry) => entry.name.includes("/statustracker-"));
    const tracker = Object.values(await import(script.name)).find((value) => value?.prototype?.resolve_args).prototype;
    const resolve = tracker.resolve_args;
    window.tracked = new Set();
    tracker.resolve_args = function (...status) {
        const widgets = resolve.apply(this, status);
        widgets.forEach((widget) => window.tracked.add(widget.type));
        return widgets;
    };
}"""


@pytest.fixture(scope="module")
def served():
    """Serve a page of one button, whose handler names the visitor. Yield the app and its address."""

    def greet(greeting):
        return f"{greeting} {current_visitor()}, in session {current_request().session_hash}"

    with gr.Blocks(analytics_enabled=False) as blocks:
        greeting = gr.Textbox("Hello")
        answer = gr.Textbox(label="Answer")
        button = gr.Button("Greet")
        button.click(greet, greeting, answer)
        in_browser([answer.change], "() => ({__type__: 'update', interactive: false})", outputs=button)
    app, url, _ = blocks.launch(server_name="127.0.0.1", prevent_thread_lock=True, quiet=True, ssr_mode=False)
    yield app, url
    blocks.close()


@pytest.fixture
def opened(browser, served):
    context = browser.new_context()
    context.add_cookies([{"name": visitors.COOKIE, "value": "asha", "url": served[1]}])
    yield context.new_page()
    context.close()


def greet(page):
    page.get_by_role("button", name="Greet").click()
    expect(page.get_by_role("button", name="Greet")).to_be_disabled()


@pytest.mark.parametrize(("is_patched", "tracked"), [(False, ["input", "output"]), (True, ["output"])])
def test_the_patch_of_resolve_args_keeps_inputs_from_the_status_tracker(opened, served, is_patched, tracked):
    if is_patched:
        opened.add_init_script(PATCH)
    opened.goto(served[1])
    expect(opened.get_by_role("button", name="Greet")).to_be_visible()
    opened.evaluate(SPY)
    greet(opened)
    assert sorted(opened.evaluate("[...window.tracked]")) == tracked


def test_a_handler_finds_its_request_and_a_script_updates_a_widget(opened, served):
    opened.goto(served[1])
    greet(opened)
    visitor, _, session = opened.get_by_label("Answer").input_value().partition(", in session ")
    assert visitor == "Hello asha" and session not in ("", "None")
    assert current_request() is None


def test_a_launched_app_has_the_middleware_stack_that_cors_is_wrapped_round(served):
    assert callable(served[0].middleware_stack)
