// Recorders get the raw microphone. What browsers do for calls would be cloned with the voice, and Gradio has no option for it.
if (navigator.mediaDevices) {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    const raw = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    navigator.mediaDevices.getUserMedia = (wanted) =>
        open(wanted?.audio ? { ...wanted, audio: { ...(wanted.audio === true ? {} : wanted.audio), ...raw } } : wanted);
}

// Over plain HTTP from another computer, a browser offers no microphone. The recorders then say why.
document.documentElement.classList.toggle("insecure", !window.isSecureContext);
