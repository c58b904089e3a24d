// Covers the page while the studio cannot be reached, and loads it again once it is back. After a failed request Gradio
// drops every event, so whatever was typed or pressed then would be lost.
(() => {
    // A studio that is stopping ends its heartbeats a moment before it stops listening. One that wants a log-in is back.
    const answersSoon = async () => {
        await new Promise((resolve) => setTimeout(resolve, 300));
        const reply = await fetch(`${window.gradio_config.root}/gradio_api/app_id`).catch(() => null);
        return [200, 401].includes(reply?.status);
    };

    const cover = () => {
        const dialog = Object.assign(document.createElement("dialog"), { id: "no-connection" });
        dialog.textContent = "Swara is not answering. Your work is kept, and this page goes on as soon as Swara is back.";
        document.querySelector(".gradio-container").append(dialog);
        dialog.showModal();
    };

    // A request is listed when it ends. The heartbeat ends only with the connection.
    const hasFailed = ({ name, responseStart }) => name.includes("/heartbeat/") || (name.includes("/queue/") && !responseStart);

    let isWaiting = false;
    new PerformanceObserver(async (ended) => {
        if (!ended.getEntries().some(hasFailed) || (await answersSoon()) || isWaiting) return;
        isWaiting = true;
        cover();
        while (!(await answersSoon()));
        location.reload();
    }).observe({ type: "resource" });
})();
