// @ts-check
// Uses the page as a person would, and leaves what it saw in the DOM.
{
  const canvas = /** @type {HTMLCanvasElement} */ (document.getElementById("lanes"));
  const box = canvas.getBoundingClientRect();
  const tip = /** @type {HTMLElement} */ (document.getElementById("tooltip"));
  const range = () => document.getElementById("range")?.textContent;
  /** @param {number} share of the plot's width @param {number} y */
  const at = (share, y) => ({ clientX: box.left + 150 + share * (box.width - 164), clientY: box.top + y, bubbles: true });

  const countColoured = () => {
    const pixels = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
    let count = 0;
    for (let i = 0; i < pixels.length; i += 4) if (Math.abs(pixels[i] - pixels[i + 2]) > 60 && pixels[i + 3] > 200) count++;
    return count;
  };
  const coloured = countColoured();
  canvas.dispatchEvent(new PointerEvent("pointermove", at(0.01, 33))); // the first job
  const picked = countColoured();

  const tips = new Set();
  for (let y = 0; y < box.height; y += 3) {
    canvas.dispatchEvent(new PointerEvent("pointermove", at(0.11, y)));
    if (!tip.hidden) tips.add([...tip.children].map((line) => line.textContent).join("|"));
  }

  const ranges = [range()];
  document.getElementById("zoom-in")?.click();
  ranges.push(range());
  canvas.dispatchEvent(new PointerEvent("pointerdown", at(0.9, 5)));
  canvas.dispatchEvent(new PointerEvent("pointermove", { ...at(0.1, 5), buttons: 1 }));
  ranges.push(range());
  dispatchEvent(new KeyboardEvent("keydown", { key: "0" }));
  canvas.dispatchEvent(new WheelEvent("wheel", { ...at(-0.001, 5), ctrlKey: true, deltaY: -100 }));
  ranges.push(range());

  const kept = () => document.getElementById("kept")?.textContent;
  dispatchEvent(new KeyboardEvent("keydown", { key: "0" }));
  canvas.dispatchEvent(new PointerEvent("pointerdown", at(0.01, 33)));
  canvas.dispatchEvent(new MouseEvent("click", at(0.01, 33)));
  canvas.dispatchEvent(new PointerEvent("pointerleave"));
  const stillPicked = countColoured(), notes = [kept()], tops = new Set([box.top, canvas.getBoundingClientRect().top]);
  dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
  notes.push(kept());
  const field = /** @type {HTMLInputElement} */ (document.getElementById("search"));
  for (const text of ["9.JSON", "id-7", "nothing", "broken"]) {
    field.value = text;
    field.dispatchEvent(new Event("input"));
    field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
    notes.push(kept());
    tops.add(canvas.getBoundingClientRect().top);
  }

  const seen = { moved: tops.size > 1, stillPicked, notes, coloured, picked, tips: [...tips], ranges, injected: document.querySelectorAll("img").length };
  document.body.dataset.seen = encodeURIComponent(JSON.stringify(seen));
}
