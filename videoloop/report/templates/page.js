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

// A time plays over the page, so the reader keeps their place. It leads to a clip here, or to the video's file.
function playFrom(link) {
  const clip = document.getElementById(link.hash.slice(1));
  const player = Object.assign(document.createElement("video"), { controls: true, autoplay: true, src: clip?.src ?? link.href });
  if (clip) player.currentTime = link.dataset.time - clip.dataset.start;
  player.onerror = () => player.replaceWith("The video has moved, or this browser cannot play it. ");
  viewer.querySelector("p").replaceChildren(player, link.textContent);
  viewer.showModal();
  enlarged = null;
}
viewer.addEventListener("close", () => viewer.querySelector("video")?.pause());

document.addEventListener("click", event => {
  const { target } = event;
  if (target.closest("a.time")) {
    event.preventDefault();
    playFrom(target.closest("a.time"));
  }
  // Following the same link twice changes no hash.
  else if (target.closest("a[href^='#']")) reveal(target.closest("a").hash);
  else if (target.closest(".enlarge")) enlarge(target.closest(".enlarge"));
  else if (target.closest(".viewer") && !target.closest("video")) viewer.close();
});

viewer.addEventListener("keydown", ({ key }) => {
  const frames = [...(enlarged?.closest(".frames")?.querySelectorAll(".enlarge") ?? [])];
  const next = frames[frames.indexOf(enlarged) + { ArrowLeft: -1, ArrowRight: 1 }[key]];
  if (next) enlarge(next);
});
