// Plays the parts of a take as they are made, end to end, through Web Audio. Gradio's own streaming needs ffmpeg.
(() => {
    const AHEAD_S = 30; // No more than this is decoded and waiting.
    let context = null;
    let take = null;

    const show = (playing) => document.querySelector("#live .live")?.classList.toggle("playing", playing);

    const stop = () => {
        if (take) take.stopped = true;
        for (const source of take?.sources ?? []) source.stop();
        show(false);
    };

    const schedule = (own, buffer) => {
        const source = new AudioBufferSourceNode(context, { buffer });
        const start = Math.max(own.end, context.currentTime + 0.03);
        source.connect(context.destination);
        source.onended = () => {
            own.sources.delete(source);
            if (own === take && !own.sources.size) show(false);
            advance(own);
        };
        source.start(start);
        own.sources.add(source);
        own.end = start + buffer.duration;
        show(true);
    };

    const advance = async (own) => {
        if (own.fetching) return;
        own.fetching = true;
        try {
            while (!own.stopped && own.next < own.count && own.end - context.currentTime < AHEAD_S) {
                const response = await fetch(`${own.folder}/${own.next++}.wav`);
                const buffer = await context.decodeAudioData(await response.arrayBuffer());
                if (!own.stopped) schedule(own, buffer);
            }
        } catch {
            own.stopped = true; // The finished file still comes to the player.
        }
        own.fetching = false;
    };

    window.swaraPlayParts = (ready) => {
        if (!ready || !context) return;
        const { folder, count } = JSON.parse(ready);
        if (take?.folder !== folder) {
            stop();
            take = { folder, next: 0, end: 0, sources: new Set() };
        }
        take.count = count;
        advance(take);
    };

    const onClick = (event) => {
        if (event.target.closest("#speak, #live button, .cancel-speak, #result button, #reference button")) stop();
        if (event.target.closest("#speak")) {
            context ??= new AudioContext(); // Safari allows sound only from a context that a click has started.
            context.resume();
        }
    };
    document.addEventListener("click", onClick, true);
    document.addEventListener("play", stop, true);
})();
