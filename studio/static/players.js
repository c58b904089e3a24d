// Among small players that are there to be compared, starting one pauses the others.
document.addEventListener("play", (event) => {
    const others = event.target.closest?.(".players")?.querySelectorAll("audio") ?? [];
    for (const other of others) {
        if (other !== event.target) other.pause();
    }
}, true);
