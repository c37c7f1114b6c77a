// The behavior of proofreading.html. Transcript text is only ever handled as text nodes.

const PREROLL_S = 0.15;
const POSTROLL_S = 0.4;
const POLL_INTERVAL_MS = 30;
const MARKED = ".uncertain, .changed";
const WORD = "[data-start]";

const main = document.querySelector("main");
const audio = document.querySelector("audio");
const statusLine = document.querySelector("#status");
const revertButton = document.querySelector("#revert");
const selection = getSelection();

let words = [...main.querySelectorAll(WORD)];
let currentElement = null; // the word or marked span that was last clicked or jumped to
let playingWord = null;
let stopTimeS = Infinity;
let pollTimer = 0;
let hasUnsavedEdits = false;

function loadEmbeddedAudio() {
  const element = document.querySelector("#mp3");
  const binary = atob(element.textContent);
  element.remove();
  if (!binary) return;
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  audio.src = URL.createObjectURL(new Blob([bytes], { type: "audio/mpeg" }));
}

function startPlayback() {
  // play() rejects if a pause interrupts it. The "error" listener reports real failures.
  audio.play().catch(() => {});
}

function playElement(element) {
  const spanWords = element.matches(WORD) ? [element] : [...element.querySelectorAll(WORD)];
  if (!audio.src || !spanWords.length) return;
  audio.currentTime = Math.max(0, spanWords[0].dataset.start - PREROLL_S);
  stopTimeS = Number(spanWords.at(-1).dataset.end) + POSTROLL_S;
  startPlayback();
}

function togglePlayback() {
  if (audio.paused) startPlayback();
  else if (stopTimeS === Infinity) audio.pause();
  stopTimeS = Infinity;
}

function trackPlayback() {
  const timeS = audio.currentTime;
  if (timeS >= stopTimeS) {
    stopTimeS = Infinity;
    audio.pause();
  }
  let [low, high] = [0, words.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (words[middle].dataset.start <= timeS) low = middle + 1;
    else high = middle;
  }
  const word = audio.paused ? null : words[low - 1];
  if (word === playingWord) return;
  playingWord?.classList.remove("playing");
  word?.classList.add("playing");
  playingWord = word;
}

function setCurrentElement(element) {
  currentElement = element;
  const marked = element.closest(MARKED);
  revertButton.disabled = !element.closest(".changed");
  if (!marked) {
    statusLine.textContent = "";
    return;
  }
  const allMarked = [...main.querySelectorAll(MARKED)];
  statusLine.textContent = `${allMarked.indexOf(marked) + 1} of ${allMarked.length}. ${marked.title}`;
}

function selectElement(element) {
  element.closest("p").focus({ preventScroll: true });
  selection.selectAllChildren(element);
}

// Returns whether there is a marked span in that direction. The search starts at the caret.
function jumpToMarked(isForward) {
  const allMarked = [...main.querySelectorAll(MARKED)].filter((element) => element.textContent);
  const range = main.contains(selection.anchorNode) ? selection.getRangeAt(0) : null;
  const isAhead = (element) =>
    !range ||
    (!element.contains(range.startContainer) &&
      range.comparePoint(element, 0) === (isForward ? 1 : -1));
  const target = isForward ? allMarked.find(isAhead) : allMarked.findLast(isAhead);
  if (!target) {
    statusLine.textContent = `No ${isForward ? "later" : "earlier"} marked word.`;
    return false;
  }
  selectElement(target);
  target.scrollIntoView({ block: "center" });
  setCurrentElement(target);
  playElement(target);
  return true;
}

// Replaces the current changed span, but keeps its outer punctuation and a sentence's capital.
function revertChange() {
  const span = currentElement?.closest(".changed");
  if (!span?.isConnected) return;
  const prefix = span.textContent.match(/^["“‘«(¿¡\s]*/)[0];
  const suffix = span.textContent.match(/[.,;:!?…"”»)\s]*$/)[0];
  const precedingRange = new Range();
  precedingRange.setStart(span.closest("p"), 0);
  precedingRange.setEndBefore(span);
  let text = span.dataset.unbiased;
  const startsSentence = /(^|[.!?…]["”»)]?)\s*$/.test(precedingRange.toString());
  if (startsSentence && /^\P{L}*\p{Lu}/u.test(span.textContent)) {
    text = text.replace(/^\p{Ll}/u, (letter) => letter.toUpperCase());
  }
  selectElement(span);
  // Unlike a DOM update, execCommand can be undone with Ctrl+Z.
  document.execCommand("insertText", false, prefix + text + suffix);
  revertButton.disabled = true;
}

function getParagraphText(paragraph) {
  const copy = paragraph.cloneNode(true);
  for (const lineBreak of copy.querySelectorAll("br")) lineBreak.replaceWith("\n");
  return copy.textContent.replace(/ +(?=[ .,](?!\d))/g, "").trim();
}

function saveText() {
  const paragraphs = [...main.querySelectorAll("p")].map(getParagraphText).filter(Boolean);
  const blob = new Blob([paragraphs.join("\n\n"), "\n"], { type: "text/plain;charset=utf-8" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = `${document.title}.corrected.txt`;
  link.click();
  hasUnsavedEdits = false;
}

function handleKey(event) {
  if (event.isComposing) return;
  const hasCommandKey = event.ctrlKey || event.metaKey;
  if (event.key === "Tab" && !hasCommandKey && !event.altKey && !event.target.closest("header")) {
    if (!jumpToMarked(!event.shiftKey)) return; // past the last one, Tab moves the focus as usual
  } else if (event.key === "Escape") togglePlayback();
  else if (event.code === "KeyU" && event.altKey && !hasCommandKey && !revertButton.disabled) {
    revertChange();
  } else if (event.key.toLowerCase() === "s" && hasCommandKey && !event.altKey) saveText();
  else return;
  event.preventDefault();
}

main.addEventListener("click", (event) => {
  const word = event.target.closest(`${WORD}, .changed`);
  if (!word) return;
  setCurrentElement(word);
  playElement(word);
});
main.addEventListener("input", () => {
  hasUnsavedEdits = true;
  words = [...main.querySelectorAll(WORD)];
});
audio.addEventListener("play", () => {
  clearInterval(pollTimer);
  pollTimer = setInterval(trackPlayback, POLL_INTERVAL_MS);
});
audio.addEventListener("pause", () => {
  if (audio.paused) clearInterval(pollTimer);
  trackPlayback();
});
audio.addEventListener("error", () => {
  statusLine.textContent = "This browser cannot play that file. Open an MP3 or WAV copy.";
});
document.querySelector("#recording")?.addEventListener("change", ({ target }) => {
  if (target.files.length) audio.src = URL.createObjectURL(target.files[0]);
});
document.querySelector("#previous").addEventListener("click", () => jumpToMarked(false));
document.querySelector("#next").addEventListener("click", () => jumpToMarked(true));
document.querySelector("#save").addEventListener("click", saveText);
revertButton.addEventListener("click", revertChange);
addEventListener("keydown", handleKey);
addEventListener("beforeunload", (event) => {
  if (hasUnsavedEdits) event.preventDefault();
});
loadEmbeddedAudio();
