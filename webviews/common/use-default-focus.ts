import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";

/** The keys work on this element as soon as the page has the focus. It must not take that from the editor. */
export function useDefaultFocus(element: RefObject<HTMLElement | null>, isWanted: boolean = true): void {
  useLayoutEffect(() => {
    if (!isWanted) return undefined;
    const take = (): void => {
      if (document.hasFocus() && document.activeElement === document.body)
        element.current?.focus({ preventScroll: true });
    };
    take();
    window.addEventListener("focus", take);
    return () => window.removeEventListener("focus", take);
  }, [element, isWanted]);
}
