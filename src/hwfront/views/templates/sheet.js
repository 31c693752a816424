// Shows the sheet of the design that the address names, and shrinks a long one's type until it fits one page.
{
  const first = document.querySelector(".sheet");

  // It measures a copy that is set as for print.
  function fit(sheet) {
    const copy = document.body.appendChild(sheet.cloneNode(true));
    copy.classList.add("proof");
    let scale = 1;
    while (scale > 0.2 && copy.firstElementChild.offsetHeight > copy.offsetHeight) {
      scale *= 0.96;
      copy.style.setProperty("--scale", scale);
    }
    copy.remove();
    sheet.style.setProperty("--scale", scale);
  }

  function follow() {
    const own = document.getElementById(`sheet-${new URLSearchParams(location.hash.slice(1)).get("design")}`);
    const sheet = own?.content.firstElementChild.cloneNode(true) ?? first;
    if (!sheet.isConnected) document.querySelector(".sheet").replaceWith(sheet);
    if (!sheet.style.getPropertyValue("--scale")) fit(sheet);
  }

  addEventListener("designchosen", follow);
  follow();
}
