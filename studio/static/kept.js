// Stores what is typed and chosen, and puts it back before the page is drawn. `studio/widgets/kept.py` is the other half.
// Each browser tab has its own. A new tab of the studio starts from the last that was changed, and the demo's never does.
(() => {
    const { workspace, isDemo, fileLifeS } = window.swaraPage;
    const stores = isDemo ? ["sessionStorage"] : ["sessionStorage", "localStorage"];
    const keyOf = (group) => `swara/${workspace}/${group}`;
    const holdsFile = (value) => [value].flat().some((item) => item?.path);

    const write = (store, group, text) => {
        try {
            window[store].removeItem(keyOf(group)); // If there is no room for the new, the old must not come back.
            window[store].setItem(keyOf(group), text);
        } catch {
            // The browser stores nothing for this site. The page works without that.
        }
    };

    const read = (group) => {
        try {
            const text = stores.map((store) => window[store].getItem(keyOf(group))).find(Boolean);
            if (text) write(stores[0], group, text);
            return JSON.parse(text ?? "null");
        } catch {
            return null;
        }
    };

    window.swaraKeep = (group, names, values) => {
        const kept = { at: Date.now(), values: Object.fromEntries(names.map((name, i) => [name, values[i]])) };
        for (const store of stores) write(store, group, JSON.stringify(kept));
    };

    const groups = {};
    for (const { type, props } of window.gradio_config.components ?? []) {
        const [, group, name] = props.elem_classes?.find((x) => x.startsWith("kept--"))?.split("--") ?? [];
        const kept = group && (groups[group] ??= read(group));
        if (!kept || !(name in kept.values)) continue;
        const value = kept.values[name];
        if (holdsFile(value) && Date.now() - kept.at > 1000 * fileLifeS) continue;
        props.value = value;
        if (type !== "dropdown") continue;
        // A list gets its real choices when its tab opens, and would drop a value that is not among them.
        const missing = [value ?? []].flat().filter((own) => !props.choices.some(([, other]) => other === own));
        props.choices = [...props.choices, ...missing.map((own) => [String(own), own])];
    }
})();
