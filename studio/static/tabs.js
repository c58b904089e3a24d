// Opens a tab as a click would, so that it is brought up to date. On a phone its button may be in the menu.
window.swaraOpenTab = (title) => {
    const buttons = document.querySelector("#tabs > .tab-wrapper").querySelectorAll("[role=tab], .overflow-dropdown button");
    [...buttons].find((button) => button.textContent.trim() === title).click();
    scrollTo(0, 0);
};

// A reload opens at the tab that was open.
addEventListener("pagehide", () => {
    const open = document.querySelector("#tabs > .tab-wrapper [role=tab][aria-selected=true]");
    if (open) sessionStorage.setItem("swara/tab", open.textContent.trim());
});
window.swaraReturnToTab = () => {
    const title = sessionStorage.getItem("swara/tab");
    if (title && title !== "Speak") swaraOpenTab(title);
};
