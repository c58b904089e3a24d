// Patches to what makes Gradio slow in a page as large as this one.

// As the page loads, Gradio goes through every event for every widget, by way of Svelte's proxies. Svelte wraps only
// plain objects, and the events never change, so they are given a prototype of their own.
for (const event of window.gradio_config?.dependencies ?? []) Object.setPrototypeOf(event, {});

// Gradio's lists and messages slide in and out, even for a user who has asked for less motion.
if (matchMedia("(prefers-reduced-motion: reduce)").matches) {
    const animate = Element.prototype.animate;
    Element.prototype.animate = function (keyframes, options) {
        return animate.call(this, keyframes, { ...options, duration: 0 });
    };
}

// Gradio gives a status to every input of an event that has ended, which only a streaming input shows. From then on it
// looks each of them up whenever any event starts or ends, and that takes seconds.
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
