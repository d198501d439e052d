// Gathers any number of changes into one drawing.
let draw;
let isDue = false;

export function onRedraw(callback) {
  draw = callback;
}

export function redraw() {
  if (isDue) return;
  isDue = true;
  // Before the next click or key, which a timer does not promise: a button would act on what was drawn earlier.
  queueMicrotask(() => {
    isDue = false;
    draw();
  });
}

/** An event handler that makes a change and shows it. */
export const changing = (change) => (event) => {
  change(event);
  redraw();
};
