const reference = document.getElementById("reference");

SwaggerUIBundle({
  domNode: reference,
  url: reference.dataset.schema,
  deepLinking: false, // it puts a link inside each button, which a screen reader cannot reach
  defaultModelsExpandDepth: 0,
  validatorUrl: null,
});
