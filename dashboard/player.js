// Moves a clip's player in the browser, with no round trip. parts/player.py writes the attributes:
// data-seek is a real time, data-end the real time at a chart's right edge, and data-pace turns either into
// the player's.
(() => {
  if (window.plumelinePlayer) return;
  window.plumelinePlayer = true;

  const clipOf = (element) => element.closest('[class*="st-key-clip-"]');
  const factsOf = (clip) => clip?.querySelector("[data-pace]")?.dataset;

  function seek(clip, time) {
    const video = clip.querySelector("video");
    video.currentTime = time * factsOf(clip).pace + 0.002; // into the frame, whose own time is rounded
    return video;
  }

  function timeAt(event, clip) {
    const marked = event.target.closest("[data-seek]");
    if (marked) return Number(marked.dataset.seek);
    const plot = event.target.closest("svg")?.querySelector(".role-frame path.background");
    if (!plot) return null;
    const { left, width } = plot.getBoundingClientRect();
    return Math.min(1, Math.max(0, (event.clientX - left) / width)) * factsOf(clip).end;
  }

  document.addEventListener("click", (event) => {
    const clip = clipOf(event.target);
    const time = factsOf(clip) && timeAt(event, clip);
    if (typeof time === "number") seek(clip, time).scrollIntoView({ block: "nearest", behavior: "smooth" });
  }, true);

  // After Streamlit's own handler of "loadedmetadata", which knows only whole seconds.
  document.addEventListener("loadeddata", (event) => {
    const clip = clipOf(event.target);
    if (factsOf(clip)) seek(clip, factsOf(clip).opens);
  }, true);
})();
