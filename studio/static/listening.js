// Keys for blind listening. They act only while a trial is shown, and never while the listener is typing.
(() => {
    const plays = { 1: "A", 2: "B", r: "Reference" };
    const buttons = { a: "vote-A", b: "vote-B", n: "vote-same", u: "undo-vote" };

    document.addEventListener("keydown", (event) => {
        const trial = document.querySelector("#trial .trial");
        const isTyping = event.target.matches("input:not([type=radio], [type=checkbox]), textarea");
        if (!trial?.offsetParent || isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
        const key = event.key.toLowerCase();
        const audio = trial.querySelector(`audio[aria-label="${plays[key]}"]`);
        if (audio) {
            audio.currentTime = 0;
            audio.play().catch(() => {}); // The next trial may take its place before it starts.
        }
        document.getElementById(buttons[key])?.click();
    });

    // A vote that comes hard on the last, with nothing played between them, is on a trial that was not heard.
    const LEAST_GAP_MS = 1000;
    let votedAt = -Infinity;
    document.addEventListener("play", (event) => event.target.closest?.(".trial") && (votedAt = -Infinity), true);
    document.addEventListener("click", (event) => {
        if (!event.target.closest?.("#votes button")) return;
        const isUnheard = event.timeStamp - votedAt < LEAST_GAP_MS;
        document.getElementById("unheard").hidden = !isUnheard;
        if (isUnheard) event.stopImmediatePropagation();
        else votedAt = event.timeStamp;
    }, true);

    // Two takes at once cannot be judged.
    const pauseOthers = (event) => {
        for (const other of document.querySelectorAll(".compared audio, .trial audio, .reference audio")) {
            if (other !== event.target) other.pause();
        }
    };
    document.addEventListener("play", pauseOthers, true);
})();
