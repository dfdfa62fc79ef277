// A page reads whole without this. It adds only what HTML and CSS cannot do.

// The browser's controls would cover a third of the evidence, so they wait until the clip plays.
for (const player of document.querySelectorAll(".player")) {
  const video = player.querySelector("video"), button = player.querySelector(".play");
  video.controls = button.hidden = false;
  player.addEventListener("click", event => {
    if (video.controls) return;
    event.preventDefault();
    video.controls = button.hidden = true;
    video.focus();
    video.play();
  });
}

document.addEventListener("play", event => {
  for (const other of document.querySelectorAll("video, audio")) if (other !== event.target) other.pause();
}, true);

function reveal(hash) {
  const folded = document.getElementById(hash.slice(1))?.closest("details");
  if (folded) folded.open = true;
}
reveal(location.hash);
addEventListener("hashchange", () => reveal(location.hash));

const viewer = document.querySelector(".viewer");
let enlarged;

function enlarge(button) {
  const { src, alt } = (enlarged = button).querySelector("img");
  viewer.querySelector("p").replaceChildren(Object.assign(new Image(), { src, alt: "" }), alt);
  if (!viewer.open) viewer.showModal();
}

document.addEventListener("click", ({ target }) => {
  // Following the same link twice changes no hash.
  if (target.closest("a[href^='#']")) reveal(target.closest("a").hash);
  else if (target.closest(".enlarge")) enlarge(target.closest(".enlarge"));
  else if (target.closest(".viewer")) viewer.close();
});

viewer.addEventListener("keydown", ({ key }) => {
  const frames = [...(enlarged.closest(".frames")?.querySelectorAll(".enlarge") ?? [])];
  const next = frames[frames.indexOf(enlarged) + { ArrowLeft: -1, ArrowRight: 1 }[key]];
  if (next) enlarge(next);
});
