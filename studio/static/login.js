// Gradio says nothing when a log-in has ended. The new log-in opens beside the page, so that typed work survives.
(() => {
    const fetchAsBefore = window.fetch;

    const showNotice = () => {
        if (document.getElementById("logged-out")) return;
        const notice = Object.assign(document.createElement("div"), { id: "logged-out", role: "alert" });
        const link = Object.assign(document.createElement("a"), { href: location.pathname, target: "_blank" });
        link.textContent = "Log in again in a new tab";
        notice.append("Your log-in has ended, so that was not done. ", link, ", then try once more here.");
        document.body.append(notice);
    };

    window.fetch = async (...request) => {
        const response = await fetchAsBefore(...request);
        if (response.url.includes("/gradio_api/")) {
            if (response.status === 401) showNotice();
            else if (response.ok) document.getElementById("logged-out")?.remove();
        }
        return response;
    };
})();
