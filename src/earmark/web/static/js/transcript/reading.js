// A transcript with its player, speakers and lines.

import { h } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { canWrite } from "../api.js";
import { Insights, useInsights } from "../insights/panel.js";
import { useHandRedaction } from "../redaction/hand.js";
import { onQuery, reload } from "../router.js";
import { useTrail } from "../search/trail.js";
import { Speakers } from "../speakers/list.js";
import { useData } from "../view/data.js";
import { html } from "../view/html.js";
import { empty, icon, notice } from "../view/parts.js";
import { useWatched } from "../view/watch.js";
import { useEditing } from "./editor.js";
import { useFind } from "./find.js";
import { showHistory } from "./history.js";
import { trailBar, useHitMarks } from "./hits.js";
import { showKeys, useKeys } from "./keys.js";
import { Lines } from "./lines.js";
import { copyLink } from "./link.js";
import { SKIP_SECONDS } from "./playback.js";
import { Player, tool } from "./player.js";
import { lineAt, lineBefore } from "./timing.js";

/** @import { Shortcut } from "./keys.js" */
/** @import { LiveTranscript } from "./live.js" */
/** @import { Playback } from "./playback.js" */

/** Take over what others change. Each look is small, and none is made in a hidden tab. @param {LiveTranscript} live */
function useLatest(live) {
  /** @param {AbortSignal} signal */
  const look = (signal) => live.catchUp(signal).then(() => true);
  const { error } = useData(live.id, look, { first: true, isBusy: () => true });
  // Erased by someone else, and so it must leave the screen.
  useLayoutEffect(() => {
    if (error?.status === 404) reload();
  }, [error]);
  return useWatched(live, () => live.current);
}

/**
 * Go to the address's second, now and when a link leads to another moment of the same call.
 * @type {(first: Record<string, string>, playback: Playback) => Record<string, string>}
 */
function useMoment(first, playback) {
  const [query, setQuery] = useState(first);
  useLayoutEffect(() => onQuery((next) => next.call === first.call, setQuery), []);
  useLayoutEffect(() => {
    if (!(Number(query.t) >= 0)) return;
    // After the router has put the page in place and scrolled to its top.
    const frame = requestAnimationFrame(() => playback.seek(Number(query.t)));
    return () => cancelAnimationFrame(frame);
  }, [query]);
  return query;
}

/** @param {{ live: LiveTranscript, playback: Playback, call: string, query: Record<string, string> }} props */
export function Reading({ live, playback, call, query }) {
  const transcript = useLatest(live);
  const { segments } = transcript;
  const list = useRef(/** @type {HTMLElement | null} */ (null));
  const address = useMoment(query, playback);
  const trail = useTrail(address, live.id);
  const find = useFind(segments, playback, list);
  const editing = useEditing();
  const hand = useHandRedaction(live, playback, list);
  const hits = useHitMarks(live.id, segments, trail, address);
  const insights = useInsights(live.id, call, transcript);

  const spoken = () => lineAt(segments, playback.position);
  /** @param {number} index */
  const play = (index) => segments[index] && playback.seek(segments[index].start, { play: true });
  /** @param {string | null} address */
  const visit = (address) => address && location.assign(address);
  const link = () => copyLink(live.id, call, playback.position);
  const history = () => showHistory(live, playback);
  /** @type {Shortcut[]} */
  const shortcuts = [
    ["Play or pause", { " ": () => playback.toggle(), K: () => playback.toggle() }],
    [
      `Back or forward ${SKIP_SECONDS} seconds`,
      {
        ArrowLeft: () => playback.skip(-SKIP_SECONDS),
        ArrowRight: () => playback.skip(SKIP_SECONDS),
      },
    ],
    [
      "Previous or next line",
      { P: () => play(lineBefore(segments, playback.position)), N: () => play(spoken() + 1) },
    ],
    [
      "Slower or faster",
      { "-": () => playback.changeSpeed(-1), "=": () => playback.changeSpeed(1) },
    ],
    ["Find in this transcript", { F: find.open, "/": find.open }],
    ["Copy a link to this moment", { L: link }],
    ["Show the history", { H: history }],
  ];
  if (trail) {
    const keys = { "[": () => visit(trail.previous), "]": () => visit(trail.next) };
    shortcuts.push(["Previous or next hit of the search", keys]);
  }
  if (canWrite()) {
    shortcuts.push(
      ["Correct the spoken line", { E: () => editing.begin(Math.max(0, spoken())) }],
      [
        "Move the spoken line to another speaker",
        { S: () => editing.begin(Math.max(0, spoken()), "select") },
      ],
      ["Save or cancel a correction", { Enter: null, Esc: null }],
      ...hand.shortcuts,
    );
  }
  useKeys(shortcuts, () => playback.follow(false));

  const tools = [
    find.button,
    tool("Copy a link to this moment", icon("link"), link),
    html`<button class="small" title="What was changed in this transcript" onClick=${history}>History</button>`,
    canWrite() && hand.button,
    tool("Keyboard shortcuts", "?", () => showKeys(shortcuts), { class: "quiet tool help" }),
  ];
  const marks = find.matches.length ? find.matches : hits;
  const silence = "The recording seems to hold only silence, music or noise.";
  return html`
    <div class="reading">
      <${Player} transcript=${transcript} playback=${playback} above=${trail && trailBar(trail)}
        overlay=${hand.overlay} tools=${tools} below=${[find.bar, hand.form]} />
      ${transcript.warnings.map((warning) => notice("warn", warning.message))}
      ${h(Speakers, { live, transcript, talk: insights.figures?.speakers })}
      <div class="beside">
        ${h(Insights, { insights, transcript, playback })}
        ${
          segments.length
            ? h(Lines, { transcript, live, playback, editing, list, marks, current: find.current })
            : html`<div class="card">${empty("wave", "No speech was found", silence)}</div>`
        }
      </div>
      ${canWrite() && hand.selectionButton}
    </div>`;
}
