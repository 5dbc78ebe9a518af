// What would keep someone from using the screen that is shown: a list of sentences, empty if all is well.
() => {
  const faults = [];
  const shown = [...(document.querySelector("dialog[open]") ?? document.body).querySelectorAll("*")].filter((each) => each.checkVisibility());
  const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
  const luminance = (colour) => {
    const [red, green, blue] = channels(colour).map((value) => ((value /= 255) <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const behind = (element) => {
    const box = element.matches("svg a text") && getComputedStyle(element.previousElementSibling).fill;
    const colour = box || getComputedStyle(element).backgroundColor;
    return channels(colour)[3] === 0 ? behind(element.parentElement) : colour;
  };
  for (const element of shown) {
    const name = element.outerHTML.slice(0, 90);
    const isField = element.matches("input, select, textarea");
    if (isField || [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim())) {
      const style = getComputedStyle(element);
      const [darker, lighter] = [element.closest("svg") ? style.fill : style.color, behind(element)].map(luminance).sort((a, b) => a - b);
      if ((lighter + 0.05) / (darker + 0.05) < 4.5) faults.push(`too little contrast: ${name}`);
    }
    const isLabelled = element.labels?.length || element.ariaLabel || element.getAttribute("aria-labelledby");
    if (isField && !isLabelled) faults.push(`no label: ${name}`);
    if (element.matches("button, a") && !isLabelled && !element.textContent.trim()) faults.push(`no name: ${name}`);
    if (element.matches("form") && element.autocomplete !== "off") faults.push(`the browser may keep what is typed: ${name}`);
    if (isField && element.spellcheck) faults.push(`a spelling service may get what is typed: ${name}`);
  }
  const ids = [...document.querySelectorAll("[id]")].map((each) => each.id);
  if (new Set(ids).size < ids.length) faults.push("an id stands twice");
  if (document.documentElement.scrollWidth > innerWidth) faults.push("it is wider than the window");
  return faults;
}
