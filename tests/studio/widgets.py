"""Works the page's widgets as a person does."""


def choose(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option).click()


def open_file(page, path):
    """Open a file in the Chapters tab."""
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Open a text, book").click()
    chooser.value.set_files(path)
