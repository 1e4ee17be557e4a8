// The browser's half of every_form_test.go. A form is named by one of its buttons: where that posts to, and its name.
window.everyForm = {
  /** The buttons of a page that a person with scripts can press to send a form. */
  buttons(page, address) {
    const sends = (button) => button.form?.getAttribute("method") === "post" && button.type === "submit";
    const isUsable = (button) => !button.matches("fieldset:disabled *, [hidden], .unscripted, .unseen, [name=add], [name=remove]");
    return [...page.querySelectorAll("main button")].filter(sends).filter(isUsable).map((button) => {
      const action = new URL(button.getAttribute("formaction") ?? button.form.getAttribute("action") ?? "", address);
      action.searchParams.delete("result");
      return { button, action: action.href, name: button.name };
    });
  },

  async fetchPage(address) {
    const answer = await fetch(address);
    const isPage = answer.headers.get("Content-Type")?.startsWith("text/html");
    return { address: answer.url, page: new DOMParser().parseFromString(isPage ? await answer.text() : "", "text/html") };
  },

  async survey(wanted) {
    const { address, page } = await this.fetchPage(wanted);
    return JSON.stringify({
      links: [...page.querySelectorAll("a[href^='/']:not([download])")].map((link) => new URL(link.getAttribute("href"), address).href),
      forms: this.buttons(page, address).filter(({ button }) => !button.disabled).map(({ action, name }) => ({ page: address, action, name })),
    });
  },

  find({ action, name }, page = document) {
    return this.buttons(page, location.href).find((found) => found.action === action && found.name === name)?.button;
  },

  /** Brings the button into view, and reports whether it is there. */
  reveal(target) {
    const button = this.find(target);
    for (const fold of document.querySelectorAll("details")) fold.open ||= fold.contains(button);
    return Boolean(button);
  },

  /** Fills the form in, differently for person 0 and 1, and returns the values that must not be lost. */
  fill({ target, person, password }) {
    const button = this.find(target);
    const { form } = button;
    const controls = [...form.elements].filter((control) => control.name && control.matches("input, select, textarea"));
    const isAction = form.getAttribute("id") === "form";
    const first = controls.find((control) => control.type === "text");
    const isMeant = (control) => !isAction || control === first || control.type === "password" || control.name === "preset";
    // It differs from form to form, so that editing what an earlier form made does change it.
    const word = new URL(target.action).pathname.replace(/[^a-z]/g, "").slice(-12);
    const kept = {};
    for (const control of controls.filter(isMeant)) {
      if (control.matches(":disabled, [readonly], [type=hidden], [type=file], [type=radio], [type=datetime-local]")) continue;
      if (control.type === "checkbox") {
        const group = control.closest("fieldset, ul") ?? form;
        if (!group.querySelector(":checked")) control.click();
        continue;
      }
      if (control.type === "password") control.value = password;
      else if (control.options) {
        const usual = [...control.options].find((option) => option.defaultSelected) ?? control.options[0];
        control.value = ([...control.options].filter((option) => option !== usual).at(-person) ?? usual).value;
      } else if (/^\d/.test(control.defaultValue || control.placeholder) || control.type === "number") control.value = 7 + person;
      else control.value = `${["first", "second"][person]}-${word}`;
      control.dispatchEvent(new Event("input", { bubbles: true }));
      const isKept = control.type !== "password" && !form.hasAttribute("enctype") && (!isAction || control === first);
      if (isKept) kept[control.name] = control.value;
    }
    return kept;
  },

  /** Says what is wrong with what the form holds now, if anything is. */
  fault({ target, kept, password }) {
    const form = this.find(target)?.form;
    if (!form) return "the form is gone";
    const stored = JSON.stringify([{ ...sessionStorage }, { ...localStorage }]) + document.documentElement.outerHTML;
    if (stored.includes(password)) return "a password is kept";
    const now = new FormData(form);
    return Object.keys(kept).filter((name) => now.get(name) !== kept[name]).map((name) => `${name} is "${now.get(name)}"`).join();
  },

  lacksCancel(target) {
    const popover = this.find(target).closest(".popover");
    return Boolean(popover && !popover.querySelector("[data-close]"));
  },

  send(target) {
    const button = this.find(target);
    button.form.requestSubmit(button);
  },

  /** Reports whether the form decides on something, or holds settings that have changed since it was loaded. */
  async isOutOfDate(target) {
    const { form } = this.find(target);
    if (form.getAttribute("id") === "form") return false; // an action's form only makes a plan
    if ([...form.elements].some((control) => control.name.startsWith("revision"))) return true;
    const fresh = this.find(target, (await this.fetchPage(location.href)).page)?.form;
    const defaults = (of) => [...of.querySelectorAll("input:not([type=hidden]), textarea, option")]
      .map((control) => [control.defaultValue, control.defaultChecked, control.defaultSelected]).join();
    return Boolean(fresh) && defaults(fresh) !== defaults(form);
  },
};
