import { render } from "preact";
import "../common/base.css";
import { TaskSetPage } from "./page";
import "./tasks.css";

render(<TaskSetPage />, document.body);
