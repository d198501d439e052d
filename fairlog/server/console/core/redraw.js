// Gathers any number of changes into one drawing.
let draw;
let isDue = false;

export function onRedraw(callback) {
  draw = callback;
}

export function redraw() {
  if (isDue) return;
  isDue = true;
  setTimeout(() => {
    isDue = false;
    draw();
  });
}

/** An event handler that makes a change and shows it. */
export const changing = (change) => (event) => {
  change(event);
  redraw();
};
