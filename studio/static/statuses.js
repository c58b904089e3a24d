// Gradio gives a status to every input of an event that has ended, which only a streaming input shows. From then on it
// looks each of them up whenever any event starts or ends, and that takes seconds in a page as large as this one.
// This patches the private method `resolve_args`. Where a later Gradio lacks it, nothing changes, and a test fails.
new PerformanceObserver(async (loaded, observer) => {
    const script = loaded.getEntries().find((entry) => /\/statustracker-[\w-]+\.js$/.test(entry.name));
    if (!script) return;
    observer.disconnect();
    for (const exported of Object.values(await import(script.name))) {
        const resolve = exported?.prototype?.resolve_args;
        if (!resolve) continue;
        exported.prototype.resolve_args = function (...status) {
            return resolve.apply(this, status).filter((widget) => widget.type !== "input");
        };
    }
}).observe({ type: "resource", buffered: true });
