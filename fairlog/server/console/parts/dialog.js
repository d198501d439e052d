// What appears over the page: a form in a dialog, and a short notice.
import { h } from "../core/dom.js";
import { redraw } from "../core/redraw.js";
import { submitted } from "./forms.js";

const NOTICE_MS = 6_000;
const notices = document.body.appendChild(h("div.notices", { role: "status" }));

export function notify(...text) {
  const notice = notices.appendChild(h("p", text));
  setTimeout(() => notice.remove(), NOTICE_MS);
}

export const notifyOfError = (error) => notify(error.message);

/** It stays open, with the reason, if `act(values)` throws. Without `act` it only informs. */
export function openDialog(title, content, verb, act) {
  const problem = h("p.problem", { role: "alert", hidden: true });
  const confirm = act && h("button.primary", verb);
  const onsubmit = submitted(async (values) => {
    confirm.disabled = true;
    try {
      await act(values);
      dialog.close();
      redraw();
    } catch (error) {
      Object.assign(problem, { textContent: error.message, hidden: false });
    }
    confirm.disabled = false;
  });
  const buttons = h("footer.row", h("button", { type: "button", onclick: () => dialog.close() }, "Close"), confirm);
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h("form.stack", { onsubmit }, h("h2", title), content, problem, buttons),
  );
  dialog.addEventListener("close", () => dialog.remove());
  document.body.appendChild(dialog).showModal();
}
