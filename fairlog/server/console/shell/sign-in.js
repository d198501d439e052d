// What is shown without a token. The address stays as it is, so a shared link opens after signing in.
import { h } from "../core/dom.js";
import { session, signIn } from "../core/session.js";
import { field, input, submitted } from "../parts/forms.js";

export const signInPage = () =>
  h(
    "main.sign-in",
    h(
      "form.card.stack",
      { onsubmit: submitted(({ token }) => signIn(token.trim().replace(/^.*#token=/, ""))) },
      h("div.brand", h("img", { src: "icon.svg", alt: "" }), "fairlog"),
      h("h1", "Sign in"),
      session.notice && h("p.problem", { role: "alert" }, session.notice),
      field("Token", input("token", { type: "password", required: true, autofocus: true, placeholder: "fl_…" })),
      h("button.primary", "Sign in"),
      h(
        "p.muted",
        "Open the link that ",
        h("code", "fairlog up --port N"),
        " prints, or make a token with ",
        h("code", "fairlog token create NAME --role read"),
        ".",
      ),
    ),
  );
