// One press is one act: the second click of a double click is dropped, except on buttons that turn pages.
document.addEventListener("click", (event) => {
    const button = event.target.closest?.("button.lg, button.md, button.sm");
    if (event.detail > 1 && button && !button.matches(".repeatable")) {
        event.preventDefault();
        event.stopImmediatePropagation();
    }
}, true);
