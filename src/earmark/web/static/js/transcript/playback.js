// The audio of a transcript. It keeps a position even while there is no audio to play.

import { get, keepFresh, path, url } from "../api.js";
import { Watched } from "../view/watch.js";

/** @import { Peaks } from "../speakers/turns.js" */
/** @import { LiveTranscript } from "./live.js" */
/** @typedef {Peaks & { status: string, tones: number[][], reason: { message: string } }} Waveform */

export const SKIP_SECONDS = 5;
export const SPEEDS = [0.5, 0.75, 1, 1.25, 1.5, 2, 3];
const LONG_WAIT_MS = 20_000;
/**
 * Ready audio is checked too, since someone may redact another transcript of the same call.
 * @type {Record<string, number>}
 */
const NEXT_LOOK_MS = { preparing: 0, ready: 10_000 };

/** @type {(found: Waveform, isSlow: boolean) => string} */
function messageOf({ status, reason }, isSlow) {
  if (status === "ready") return "";
  if (status === "expired") return "The audio is no longer kept. The transcript stays.";
  if (status === "withheld") {
    return "This recording cannot be played, because card numbers that are hidden in the text could be heard.";
  }
  if (status !== "preparing") return `The audio could not be prepared. ${reason.message}`;
  return isSlow
    ? "Still preparing the audio. A long recording takes a few minutes, and a worker must be running."
    : "Preparing the audio…";
}

export class Playback extends Watched {
  // Fetching the audio is logged as listening to it, so nothing is fetched until it is played.
  audio = Object.assign(document.createElement("audio"), { preload: "none" });
  position = 0;
  /** Whether the page scrolls to the spoken line. */
  isFollowing = true;
  /** Until it is played or sent somewhere, the page stays at its top. */
  hasBegun = false;
  /** The waveform's status, or empty until it is known. */
  status = "";
  message = "";
  /** @type {Waveform | null} */
  waveform = null;
  #opened = Date.now();
  #nextLook = 0;
  #looks = 0;
  #live;
  #signal;

  /** @param {LiveTranscript} live @param {AbortSignal} signal */
  constructor(live, signal) {
    super();
    this.#live = live;
    this.#signal = signal;
    this.duration = live.current.duration;
    this.#watchAudio();
    let { redactions } = live.current;
    live.watch(() => {
      if (redactions === live.current.redactions) return;
      redactions = live.current.redactions;
      this.#reload();
    });
    signal.addEventListener("abort", () => this.#unload());
    this.#look()
      .catch(() => {}) // It is tried again in a second.
      .then(() => keepFresh(() => Date.now() < this.#nextLook || this.#look(), 1, signal));
  }

  toggle() {
    if (this.audio.paused) this.#play();
    else this.audio.pause();
  }

  /** @param {number} seconds */
  seek(seconds, { play = false } = {}) {
    this.position = Math.min(Math.max(seconds, 0), this.duration);
    this.hasBegun = true;
    this.audio.currentTime = this.position;
    // Off and on again, so that a line which was scrolled away is shown again.
    this.follow(false);
    this.follow(true);
    if (play) this.#play();
  }

  /** @param {number} seconds */
  skip(seconds) {
    this.seek(this.position + seconds);
  }

  /** @param {number} speed */
  setSpeed(speed) {
    this.audio.defaultPlaybackRate = this.audio.playbackRate = speed;
    this.changed();
  }

  /** @param {number} steps */
  changeSpeed(steps) {
    const speed = SPEEDS[SPEEDS.indexOf(this.audio.playbackRate) + steps];
    if (speed) this.setSpeed(speed);
  }

  /** @param {boolean} isWanted */
  follow(isWanted) {
    this.isFollowing = isWanted;
    this.changed();
  }

  /** Drop the audio, which the browser may hold from before a redaction, and wait for the new. */
  #reload() {
    this.#unload();
    this.#opened = Date.now();
    this.#nextLook = 0;
    this.#look().catch(() => {}); // It is tried again in a second.
  }

  #unload() {
    this.audio.removeAttribute("src");
    this.audio.load(); // Ends the download too.
    this.status = "";
    this.changed();
  }

  #play() {
    if (!this.audio.src) return;
    if (this.audio.error) this.audio.load();
    this.audio.play().catch(() => {}); // A pause overtook it, or the "error" event tells.
  }

  async #look() {
    const look = ++this.#looks;
    const { id } = this.#live;
    /** @type {Waveform} */
    const found = await get(path`/v1/jobs/${id}/waveform`, {}, this.#signal);
    if (look !== this.#looks) return;
    const [isReady, wasReady] = [found.status === "ready", this.status === "ready"];
    const before = this.waveform?.tones ?? (this.status ? [] : found.tones);
    const hasNewTones = `${found.tones}` !== `${before}`;
    if (isReady ? hasNewTones : wasReady) {
      // The text first: if that fails, the next look finds the same change.
      await this.#live.refresh();
      if (look !== this.#looks || this.#signal.aborted) return;
    }
    this.#nextLook = Date.now() + (NEXT_LOOK_MS[found.status] ?? Number.POSITIVE_INFINITY);
    if (isReady && wasReady && !hasNewTones) return;
    if (this.audio.src) this.#unload();
    this.status = found.status;
    this.message = messageOf(found, Date.now() - this.#opened > LONG_WAIT_MS);
    if (isReady) {
      this.waveform = found;
      // A browser reuses what it has buffered for an address.
      const load = found.tones.length ? Date.now() : null;
      this.audio.src = url(path`/v1/jobs/${id}/audio`, { load });
      this.audio.currentTime = this.position;
    }
    this.changed();
  }

  #watchAudio() {
    const { audio } = this;
    const advance = () => {
      if (!audio.readyState || audio.seeking) return;
      this.position = Math.min(audio.currentTime, this.duration);
      this.changed();
    };
    let frame = 0;
    const animate = () => {
      cancelAnimationFrame(frame);
      if (audio.paused) return;
      advance();
      frame = requestAnimationFrame(animate);
    };
    audio.onloadedmetadata = () => {
      if (audio.currentTime !== this.position) audio.currentTime = this.position;
    };
    audio.onpause = audio.onemptied = () => this.changed();
    audio.ontimeupdate = advance;
    audio.onplay = () => {
      this.hasBegun = true;
      this.message = "";
      this.changed();
      animate();
    };
    audio.onerror = () => {
      audio.pause();
      this.message = "The audio could not be loaded. Press play to try again.";
      this.changed();
    };
  }
}
