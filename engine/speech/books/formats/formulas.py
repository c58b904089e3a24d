"""Writes a formula in MathML as a line of text."""

from selectolax.lexbor import LexborNode

from engine.speech.books.omissions import omitted

# How an element's parts are joined. Those of any other follow each other.
_FORMS = {"msup": "{}^{}", "msubsup": "{} {}^{}", "mfrac": "{} / {}"}
_MAX_DEPTH = 100


def formula_text(node: LexborNode, depth: int = 0) -> str:
    """Return the formula as it is shown. Its source in another notation, such as TeX, is left out."""
    tag = node.tag or ""
    if tag.startswith("annotation"):
        return omitted(node.text(separator=" "), "formula's source")
    if tag in ("-text", "mi", "mn", "mo", "mtext", "ms") or depth > _MAX_DEPTH:
        return node.text().strip()
    children = (child for child in node.iter(include_text=True) if child.tag != "-comment")
    parts = list(filter(None, (formula_text(child, depth + 1) for child in children)))
    form = _FORMS.get(tag, "")
    if form and form.count("{}") == len(parts):
        return form.format(*parts).replace("^2", "²") if parts[-1] == "2" else form.format(*parts)
    return "√" * (tag == "msqrt") + " ".join(parts)
