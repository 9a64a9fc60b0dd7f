import { request } from "./api.js";
import { fill, h } from "./dom.js";
import { acting, field, notice } from "./ui.js";

export const brand = () =>
  h("div", { class: "brand" }, h("img", { src: "static/icon.svg", alt: "", width: 28, height: 28 }), "earmark");

/** The key is exchanged for a cookie, and is kept nowhere. */
export function signInPage(onSession, reason) {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password", placeholder: "em_…" });
  const problem = h("div", { hidden: !reason }, reason && notice("warn", reason));
  const submit = acting(async () => {
    try {
      const headers = { Authorization: `Bearer ${encodeURIComponent(key.value.trim())}` };
      onSession(await request("POST", "/v1/session", { headers }));
    } catch (error) {
      fill(problem, notice("bad", error.message)).hidden = false;
    }
  });
  return h("main", { class: "sign-in" },
    h("form", { class: "card stack", onsubmit: submit },
      brand(),
      h("h1", null, "Sign in"),
      problem,
      field("Your key", key, "Whoever runs earmark for your company can give you one."),
      h("button", { class: "primary" }, "Sign in")));
}
