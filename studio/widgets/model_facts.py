"""What the page says of a model before anything is fetched."""

from html import escape

from engine.models.facts import model_facts, model_notices
from engine.models.record import ModelRecord
from studio.widgets.markup import facts, notes


def describe_model(model: ModelRecord) -> str:
    """Return a model's facts, what it still needs and any caveat, as HTML."""
    about = f"<p><b>{escape(model.title)}.</b> {escape(model.about)}</p>"
    return f'<div class="model-facts">{about}{facts(model_facts(model))}{notes(model_notices(model))}</div>'
