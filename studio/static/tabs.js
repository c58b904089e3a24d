// Opens a tab as a click would, so that it is brought up to date. On a phone its button may be in the menu.
window.swaraOpenTab = (title) => {
    const buttons = document.querySelector("#tabs > .tab-wrapper").querySelectorAll("[role=tab], .overflow-dropdown button");
    [...buttons].find((button) => button.textContent.trim() === title).click();
    scrollTo(0, 0);
};

// Once a lost connection is back, Gradio loads the page again. It then opens at the tab that it was at.
addEventListener("beforeunload", () => {
    const open = document.querySelector("#tabs > .tab-wrapper [role=tab][aria-selected=true]");
    if (open && document.querySelector(".toast-body.error")) sessionStorage.setItem("swara/tab", open.textContent.trim());
}, true); // Before Gradio closes the connection itself.
window.swaraReturnToTab = () => {
    const title = sessionStorage.getItem("swara/tab");
    sessionStorage.removeItem("swara/tab");
    if (title) swaraOpenTab(title);
};
