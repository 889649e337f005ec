// Takes a photo from the file dialog, the camera, the clipboard or a drop anywhere on the page.

advnoise.photoBox = (element, maxBytes) => {
  const input = element.querySelector("input");
  const remark = element.querySelector("p");
  const session = Math.random().toString(36).slice(2); // for a share of the server's disk

  const name = element.querySelector(".name"); // for the tabs that do not show the photo
  advnoise.subscribe("photo", ({ value }) => (name.textContent = `Using ${value}`));

  async function send(file) {
    if (file.size > maxBytes) {
      const size = (Math.ceil(file.size / 1e5) / 10).toFixed(1); // up, to stay over the limit
      return { problem: `"${file.name}" is ${size} MB; the limit is ${maxBytes / 1e6} MB.` };
    }
    const body = new FormData();
    body.append("files", file);
    try {
      const response = await fetch(`gradio_api/upload?session=${session}`, { method: "POST", body });
      const answer = await response.json();
      return response.ok ? { source: answer[0] } : { problem: answer.detail };
    } catch {
      return { problem: `"${file.name}" could not be uploaded. Check the connection and add it again.` };
    }
  }

  async function take(file, remarks = "") {
    remark.textContent = remarks;
    const photo = { name: file.name, source: null };
    advnoise.setPhoto(photo);
    advnoise.settlePhoto(photo, await send(file));
  }

  for (const button of element.querySelectorAll("button")) {
    button.onclick = () => {
      input.removeAttribute("capture");
      if (button.matches(".camera")) input.setAttribute("capture", "environment");
      input.click();
    };
  }
  input.onchange = () => {
    if (input.files.length) take(input.files[0]);
    input.value = ""; // so that the same file can be chosen again
  };

  const highlight = (on) => document.body.classList.toggle("dropping", on);
  const takeFrom = (event, transfer) => {
    highlight(false);
    if (!transfer?.files.length) return;
    event.preventDefault();
    const items = [...transfer.items].filter((item) => item.kind === "file");
    const file = items.find((item) => !item.webkitGetAsEntry()?.isDirectory)?.getAsFile();
    if (!file) remark.textContent = `"${transfer.files[0].name}" is a folder. Drop one photo from it.`;
    else take(file, items[1] ? `One photo at a time: of ${items.length}, "${file.name}" was taken.` : "");
  };
  // A spreadsheet puts a picture of its cells on the clipboard, beside their text.
  const isText = (event) =>
    event.target.matches?.("textarea, input:read-write") && event.clipboardData.getData("text/plain");
  addEventListener("paste", (event) => isText(event) || takeFrom(event, event.clipboardData), true);
  addEventListener("drop", (event) => takeFrom(event, event.dataTransfer), true);
  addEventListener("dragleave", (event) => event.relatedTarget || highlight(false));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    highlight(true);
  });
  // A preview that is dragged a little must not become the photo.
  addEventListener("dragstart", (event) => event.target.matches?.("img") && event.preventDefault());
};
