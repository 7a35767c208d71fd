import { render } from "preact";
import "../common/base.css";
import "./gates.css";
import { GateReport } from "./report";

render(<GateReport />, document.body);
