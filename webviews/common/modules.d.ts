declare module "*.css";
declare module "prismjs/components/*";
