"""With this folder and the checkout on PYTHONPATH, every Python process has the toy model."""

from engine.models.registry import register_model
from tests.toy_model.toy import HUMMER

register_model(HUMMER)
