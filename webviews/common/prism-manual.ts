// Prism reads this as it loads. Without it, Prism would rewrite the page's <code> elements on its own.
Object.assign(window, { Prism: { manual: true } });
