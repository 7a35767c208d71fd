import { render } from "preact";
import "../common/base.css";
import { TrainingPage } from "./page";
import "./training.css";

render(<TrainingPage />, document.body);
