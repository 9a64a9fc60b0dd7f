// The audio and its controls. It keeps a position even while there is no audio to play.

import { get, keepFresh, path, url } from "../api.js";
import { fill, h, words } from "../dom.js";
import { clock } from "../format.js";
import { icon } from "../icons.js";
import { voice } from "../speakers/turns.js";
import { select } from "../ui.js";
import { waveforms } from "./waveform.js";

export const SKIP_SECONDS = 5;
const SPEEDS = [0.5, 0.75, 1, 1.25, 1.5, 2, 3];
const LONG_WAIT_MS = 20_000;
const APOLOGIES = {
  expired: () => "The audio is no longer kept. The transcript stays.",
  withheld: () => "This recording cannot be played, because card numbers that are hidden in the text could be heard.",
  failed: (reason) => `The audio could not be prepared. ${reason.message}`,
};

const tool = (title, content, onclick, kind = "quiet") =>
  h("button", { class: kind, title, "aria-label": title, onclick }, content);

export class Player {
  position = 0;
  #following = true;
  #audio = h("audio", { preload: "metadata" });
  #sides = h("div", { class: "sides" });
  #status = h("p", { class: "player-status muted", role: "status" });
  #now = h("strong", null, clock(0));
  #opened = Date.now();
  #names = h("div", { class: "names" });
  #peaks = null;
  #id; #transcript; #listeners; #signal; #toggle; #slider; #speed; #follow; #controls; #drawLanes;

  constructor(id, transcript, listeners, signal) {
    [this.#id, this.#transcript, this.#listeners, this.#signal] = [id, transcript, listeners, signal];
    this.#toggle = tool("Play", icon("play"), () => this.toggle(), "primary toggle");
    this.#toggle.disabled = true;
    this.#slider = h("input", {
      type: "range", max: transcript.duration, step: "any", value: 0, "aria-label": "Position",
      oninput: () => this.seek(this.#slider.valueAsNumber),
    });
    this.#speed = select({ "aria-label": "Speed", value: 1, onchange: () => this.changeSpeed(0) },
      SPEEDS.map((speed) => [speed, `${speed}×`]));
    this.#follow = h("button", { class: "small follow", "aria-pressed": true, onclick: () => this.follow(!this.#following) }, "Follow");
    this.#controls = h("div", { class: "controls" },
      tool(`Back ${SKIP_SECONDS} seconds`, icon("back"), () => this.skip(-SKIP_SECONDS)),
      this.#toggle,
      tool(`Forward ${SKIP_SECONDS} seconds`, icon("forward"), () => this.skip(SKIP_SECONDS)),
      h("span", { class: "elapsed" }, this.#now, h("span", { class: "muted" }, ` / ${clock(transcript.duration)}`)),
      this.#follow, this.#speed,
      tool("Keyboard shortcuts", "?", listeners.onHelp, "quiet help"));
    this.element = h("section", { class: "card player", "aria-label": "Player" }, this.#sides, this.#status, this.#controls, this.#audio);
    const lanes = h("div");
    this.#drawLanes = waveforms(lanes, signal);
    fill(this.#sides, this.#names, h("div", { class: "waves" }, lanes, this.#slider));
    this.drawSpeakers();
    this.#watchAudio();
    this.#look().catch(() => true).then((waiting) => waiting && keepFresh(() => this.#look(), 1, signal));
  }

  toggle() {
    if (this.#audio.paused) this.#play();
    else this.#audio.pause();
  }

  seek(seconds, { play = false } = {}) {
    this.position = Math.min(Math.max(seconds, 0), this.#transcript.duration);
    if (this.#audio.readyState) this.#audio.currentTime = this.position;
    this.follow(true);
    if (play) this.#play();
  }

  skip(seconds) {
    this.seek(this.position + seconds);
  }

  changeSpeed(steps) {
    this.#speed.selectedIndex = Math.min(Math.max(this.#speed.selectedIndex + steps, 0), SPEEDS.length - 1);
    this.#audio.defaultPlaybackRate = this.#audio.playbackRate = Number(this.#speed.value);
  }

  follow(wanted) {
    this.#follow.ariaPressed = this.#following = wanted;
    if (wanted) this.#show();
  }

  drawSpeakers() {
    const { speakers } = this.#transcript;
    this.#names.hidden = !speakers.length;
    fill(this.#names, speakers.map(({ label }) => h("span", { class: `side-name ${voice(speakers, label)}`, title: label }, words(label))));
    this.#sides.style.setProperty("--lanes", speakers.length || 1);
    this.#drawLanes(this.#transcript, this.#peaks);
  }

  #play() {
    if (!this.#audio.src) return;
    if (this.#audio.error) this.#audio.load();
    this.#audio.play().catch(() => {}); // A pause overtook it, or the "error" event tells.
  }

  /** Resolves to whether the audio is still being prepared. */
  async #look() {
    const found = await get(path`/v1/jobs/${this.#id}/waveform`, {}, this.#signal);
    if (found.status === "ready") {
      this.#say("");
      this.#peaks = found;
      this.drawSpeakers();
      this.#audio.src = url(path`/v1/jobs/${this.#id}/audio`);
      this.#toggle.disabled = false;
    } else if (found.status === "preparing") {
      const slow = Date.now() - this.#opened > LONG_WAIT_MS;
      this.#say(slow ? "Still preparing the audio. A long recording takes a few minutes, and a worker must be running." : "Preparing the audio…");
    } else {
      this.#say(APOLOGIES[found.status](found.reason));
      this.element.classList.add("silent");
    }
    return found.status === "preparing";
  }

  #say(text) {
    if (this.#status.textContent !== text) fill(this.#status, text || null);
  }

  #watchAudio() {
    const audio = this.#audio;
    const showState = () => {
      this.#toggle.title = this.#toggle.ariaLabel = audio.paused ? "Play" : "Pause";
      fill(this.#toggle, icon(audio.paused ? "play" : "pause"));
    };
    const advance = () => {
      if (!audio.readyState || audio.seeking) return;
      this.position = Math.min(audio.currentTime, this.#transcript.duration);
      this.#show();
    };
    let frame;
    const animate = () => {
      cancelAnimationFrame(frame);
      if (audio.paused) return;
      advance();
      frame = requestAnimationFrame(animate);
    };
    audio.onloadedmetadata = () => (audio.currentTime = this.position);
    audio.onpause = showState;
    audio.onplay = () => [this.#say(""), showState(), animate()];
    audio.ontimeupdate = advance;
    audio.onerror = () => [audio.pause(), showState(), this.#say("The audio could not be loaded. Press play to try again.")];
    this.#signal.addEventListener("abort", () => {
      audio.removeAttribute("src");
      audio.load(); // Ends the download too.
    });
  }

  #show() {
    const shown = clock(this.position);
    this.#sides.style.setProperty("--played", `${(100 * this.position) / this.#transcript.duration}%`);
    if (this.#now.textContent !== shown) {
      this.#now.textContent = this.#slider.ariaValueText = shown;
      this.#slider.value = this.position;
    }
    this.#listeners.onTime(this.position, this.#following);
  }
}
