"""What agents, customers and recorded announcements say, by language and cue.

Phrases are regular expressions over whole words, separated by semicolons. Case, accents,
apostrophes and hyphens are ignored. `…` stands for up to four words. `roles.py` weighs the cues.
"""

_THINGS = {
    "en": "account|order|card|bill|invoice|payment|balance|policy|claim|booking|reservation"
    "|appointment|subscription|contract|plan|password|package|parcel|delivery|refund|statement",
    "es": "cuenta|pedido|tarjeta|factura|pago|saldo|póliza|reserva|cita|contrato|contraseña"
    "|paquete|línea|recibo",
    "fr": "compte|commande|carte|facture|paiement|solde|dossier|réservation|contrat|abonnement"
    "|colis|forfait|mot de passe",
    "de": "konto|bestellung|karte|rechnung|zahlung|vertrag|buchung|termin|passwort|paket|tarif"
    "|lieferung|anschluss",
    "pt": "conta|pedido|encomenda|cartão|fatura|pagamento|saldo|reserva|contrato|senha|plano",
    "it": "conto|ordine|carta|fattura|bolletta|pagamento|saldo|prenotazione|contratto|pacco"
    "|abbonamento|pratica",
    "nl": "rekening|bestelling|pas|factuur|betaling|saldo|reservering|afspraak|contract|pakket"
    "|abonnement|wachtwoord",
}

PHRASES: dict[str, dict[str, str]] = {
    "en": {
        "welcome": "(thanks|thank you)( so much| very much)? for (calling|contacting|choosing)"
        "(?! (me|back) )",
        "company": r"(this is|welcome to|you've reached|you're through to|morning|afternoon)"
        r"( (?!my |your |calling )\w+){0,4} (bank|insurance|support|services|airlines|hotel|clinic"
        "|department|help ?desk|credit union|customer (service|care)|telecom|energy)",
        "offer": "how (can|may|could|might) (i|we) (help|assist|be of|direct your);"
        "what can (i|we) (do for|help) you; (can|may) i help you",
        "outbound": "calling( you)?( today)? (from|on behalf of); courtesy call;"
        "(?<!who )am i (speaking|talking) (with|to); is (this|now) a (good|convenient) time;"
        "calling( you)?( today)? (about|regarding) your; do you have a (moment|minute) to",
        "identity": "(have|get|take|confirm|verify|what's|what is|give me|tell me|need) your"
        r"( \w+)? (name|address|date of birth|post ?code|zip|e ?mail|number);"
        "for (security|verification) (purposes|reasons); last four digits of your",
        "service": "let me (just )?(check|look|pull|transfer); (put|place) you on (a brief )?hold;"
        "bear with me; (i'll|i will|going to) (transfer|connect) you;"
        "(happy|glad) to (help|assist);"
        "for (holding|your patience|the inconvenience); call (may be|is being) recorded;"
        "would you like (me )?to; you (will|should) receive",
        "yours": rf"your( \w+)? ({_THINGS['en']})s?",
        "closing": "(anything|something) else (that )?(i|we) (can|could|may);"
        "help( you)? with anything else; (is there|will there be) anything else",
        "reason": "(calling|ringing|phoning) (about|regarding|because of) (my|our|an?);"
        "(calling|ringing|phoning) because (my|our|i); calling to (cancel|complain|pay|report);"
        "(can|could) you help me; i (need|could use)( some)? help",
        "request": "(i'd like|i would like|i want|i wanted|i need) to; i was wondering;"
        "i have a (question|problem); (can|could) you send me; i('ve| have)? lost; i was charged;"
        "i (ordered|bought|haven't received|never received); i('m| am) having (trouble|problems)",
        "called": "who('s| is) (calling|this); not interested; how did you get (my|this) number;"
        "what('s| is) (this|it) (about|regarding); speak (to|with) (a|your) (manager|supervisor)",
        "mine": rf"my( \w+)? ({_THINGS['en']})s?",
        "announcement": r"press (\d|one|two|three|four|nine|zero|star|pound); your call is (very )?"
        "important;"
        "(agents|representatives|advisors|operators|lines) are (currently )?(busy|assisting);"
        "next available (agent|representative|advisor|operator); (after|at) the (tone|beep);"
        "please leave (a|your) (message|name)",
    },
    "es": {
        "welcome": "gracias por (llamar|su llamada|comunicarse|contactar)",
        "company": "le atiende; bienvenid[oa] al?; (atención|servicio) al cliente; soporte técnico",
        "offer": "(en qué|cómo) (le |lo |la |te )?(puedo|podemos) (ayudar|servir|asistir|colaborar)"
        "(le|lo|la|te)?",
        "outbound": "(le|lo|la|te) (llamo|llamamos|estoy llamando) (de|desde|por|para);"
        "(?<!quién )hablo con; tiene un (momento|minuto)",
        "identity": "me (puede |podría )?(indica|confirma|facilita|dice|decir|da|proporciona)r? su;"
        "(cuál es|dígame|indíqueme) su; con quién tengo el gusto; por (motivos de )?seguridad",
        "service": "(permítame|déjeme) (revisar|comprobar|verificar|un momento); no se retire;"
        "le (paso|transfiero|comunico); gracias por (la|su) espera; disculpe las molestias",
        "yours": f"sus? ({_THINGS['es']})s?",
        "closing": "algo más en (lo )?que; (ayudar|ayudarle|ayudarla) (en|con) algo más;"
        "alguna otra (consulta|duda); (necesita|desea) algo más",
        "reason": "(llamo|llamaba|estoy llamando) (porque|por (mi|una?));"
        "me (puede|podría) ayudar; necesito ayuda",
        "request": "(quisiera|quería|quiero|necesito) (saber|cancelar|cambiar|pagar|pedir|hacer);"
        "tengo (un problema|una pregunta|una duda); me (han cobrado|cobraron); he perdido; perdí",
        "called": "quién (habla|llama); de parte de quién; no me interesa; de qué se trata",
        "mine": f"mis? ({_THINGS['es']})s?",
        "announcement": r"(pulse|marque|oprima|presione) (el )?(\d|uno|dos|tres);"
        "agentes están ocupados; después (del tono|de la señal); deje su mensaje",
    },
    "fr": {
        "welcome": "merci (d'avoir (appelé|contacté)|(de|pour) votre appel)",
        "company": "bienvenue (chez|au service); service (clients?|clientèle|technique);"
        "à votre (service|écoute)",
        "offer": "(comment|en quoi) (puis-je|je peux|est-ce que je peux|pouvons-nous) vous "
        "(aider|être utile|renseigner); que puis-je (faire )?pour vous; je peux faire pour vous",
        "outbound": "je vous (appelle|contacte) (de la part|au nom|au sujet de votre"
        "|concernant votre); je (parle|suis) bien (à|avec);"
        "vous avez (un instant|quelques minutes)",
        "identity": "(donner|confirmer|rappeler|communiquer|indiquer|avoir|quel est|quelle est) "
        "votre (nom|numéro|adresse|date|code|référence); raisons de sécurité",
        "service": "ne quittez pas; je (vérifie|consulte); je vous (transfère|passe|mets en);"
        "merci d'avoir patienté; pour (le désagrément|la gêne); vous (allez recevoir|recevrez)",
        "yours": f"(votre|vos) ({_THINGS['fr']})s?",
        "closing": "autre chose pour (vous|votre); (avez-vous|vous avez) d'autres questions;"
        "(y a-t-il|besoin d') ?autre chose; répondu à (toutes )?(vos|votre)",
        "reason": "(j'appelle|vous appelle) (parce que?|parce qu'on|car);"
        "(j'appelle|vous appelle) (au sujet de|pour) (mon|ma);"
        "(pouvez-vous|vous pouvez|pourriez-vous) m'aider",
        "request": "je (voudrais|souhaiterais|souhaite); j'aimerais; je n'ai (toujours )?pas reçu;"
        "j'ai (un problème|un souci|une question|perdu|commandé)",
        "called": "qui est à l'appareil; c'est à quel sujet; pas intéressée?; ne m'intéresse pas",
        "mine": f"(mon|ma|mes) ({_THINGS['fr']})s?",
        "announcement": r"(tapez|appuyez sur( le| la touche)?) (\d|un|deux|trois);"
        "conseillers sont (actuellement )?(occupés|en ligne); après le (bip|signal)",
    },
    "de": {
        "welcome": "(danke|dank) für ihren anruf; danke dass sie … (anrufen|angerufen haben)",
        "company": "willkommen (bei|beim|im); sie sprechen mit; kunden(service|dienst|betreuung)",
        "offer": "(wie|womit) (kann|darf) ich (ihnen|dir) … (helfen|weiterhelfen|behilflich);"
        "was (kann|darf) ich … für (sie|dich) tun",
        "outbound": "rufe … im (auftrag|namen); rufe … wegen ihre[rs]; (?<!wem )spreche ich mit;"
        "haben sie (kurz|einen moment) zeit",
        "identity": "(nennen|sagen|geben|bestätigen) sie … ihren?; wie (ist|lautet) ihre?;"
        r"(brauche|bräuchte|benötige) … ihre?n? (\w*nummer|namen|geburtsdatum); zum abgleich",
        "service": "ich (schaue|prüfe|verbinde sie); bleiben sie … (dran|in der leitung);"
        "für (ihre geduld|das warten|die unannehmlichkeiten); sie (erhalten|bekommen)",
        "yours": rf"ihr(e[mnrs]?)? \w*({_THINGS['de']})s?",
        "closing": "(sonst )?noch (etwas|was) für sie; haben sie (sonst |noch )+(weitere )?fragen",
        "reason": "rufe an weil; rufe … wegen meine[rs]; es geht um meine?n?;"
        "können sie mir … helfen",
        "request": "ich (möchte|würde gerne?|wollte|hätte gerne?); ich (habe|hätte) "
        "(ein problem|eine frage); ich habe … (verloren|bestellt)",
        "called": "wer (ist da|spricht da); kein interesse; worum geht es; woher haben sie meine",
        "mine": rf"mein(e[mnrs]?)? \w*({_THINGS['de']})s?",
        "announcement": "drücken sie (bitte )?die; nach dem (signalton|ton|piepton);"
        "mitarbeiter sind … (gespräch|besetzt); nächste freie (mitarbeiter|platz|leitung)",
    },
    "pt": {
        "welcome": "obrigad[oa] (por (ligar|ter ligado|entrar em contato)|pel[oa] (sua |seu )?"
        "(ligação|chamada|contac?to)); agradece(mos)? (a |o )?(sua ligação|seu contac?to)",
        "company": "bem-vind[oa] (ao|à); central de atendimento; (apoio|atendimento) ao cliente",
        "offer": "(como|em que) (eu )?(posso|podemos) (lhe |te |o |a )?(ajudar|ajudá|ser útil)",
        "outbound": "(ligando|a ligar|falo) (da|em nome); (?<!quem )(falo|estou a falar) com;"
        "(ligando|a ligar) (sobre|a respeito d[oa]) ([oa] )?(seu|sua); tem um (momento|minuto)",
        "identity": "(informar|informe|confirmar|confirme|indicar|dizer|qual|qual é) ([oa] )?"
        "(seu|sua) (nome|cpf|nif|número|data|endereço|morada); (por|de) segurança",
        "service": "vou (verificar|consultar|transferir); (por|ter) aguardad?[ro];"
        "pelo (transtorno|incómodo); número d[eo] protocolo; vai receber",
        "yours": f"(seu|sua)s? ({_THINGS['pt']})s?",
        "closing": "(ajudar|ajudo) em (algo mais|mais alguma);"
        "(algo mais|mais alguma coisa) em que;"
        "mais alguma (dúvida|questão)",
        "reason": "(ligando|a ligar|liguei|ligo) (porque|por causa); (pode|poderia) me ajudar",
        "request": "(gostaria|gostava) de; (queria|quero|preciso) (saber|cancelar|pagar|fazer);"
        "(estou com|tenho) (um problema|uma dúvida); não recebi; fui cobrad[oa]",
        "called": "quem (fala|está falando); não (tenho interesse|estou interessad[oa])",
        "mine": f"(meu|minha)s? ({_THINGS['pt']})s?",
        "announcement": r"(digite|tecle|prima|pressione) (\d|um|dois|três); após o sinal;"
        "atendentes estão ocupados; sua (ligação|chamada) é (muito )?importante",
    },
    "it": {
        "welcome": "grazie (per|di) aver(ci)? (chiamato|contattato|scelto); grazie per la chiamata",
        "company": "benvenut[oa] (in|al|da); (servizio|assistenza) clienti; risponde",
        "offer": "(come|in cosa|in che cosa) (la |ti |le )?posso (aiutar(la|ti|vi|e)|esser(le|e) "
        "utile); cosa posso fare per (lei|te)",
        "outbound": "la (chiamo|contatto) (da|per|in merito); chiamo per conto; (?<!chi )parlo con;"
        "ha (un minuto|un momento)",
        "identity": "mi (può |potrebbe )?(dice|dire|conferma|confermare|fornisce|fornire|dà|dare"
        "|indica|indicare) (il suo|la sua); qual è (il suo|la sua); motivi di sicurezza",
        "service": "(verifico|controllo) subito; (resti|rimanga|attenda) in linea; le passo;"
        "la metto in attesa; per (l'attesa|il disagio); riceverà",
        "yours": f"(suo|sua) ({_THINGS['it']})",
        "closing": "(fare|aiutarla in|utile in|bisogno di|serve) (altro|qualcos'altro);"
        "(ha|ci sono) altre domande",
        "reason": "(chiamo|chiamavo|telefono) (perché|per (il mio|la mia|una?)); mi può aiutare",
        "request": "vorrei; volevo (sapere|chiedere); ho (un problema|una domanda|perso|ordinato);"
        "non ho (ancora )?ricevuto",
        "called": "chi parla; non (mi interessa|sono interessat[oa]); di cosa si tratta",
        "mine": f"(mio|mia) ({_THINGS['it']})",
        "announcement": r"(prema|premere|digiti|digitare) (\d|uno|due|tre); dopo il segnale;"
        "operatori sono (momentaneamente )?occupati",
    },
    "nl": {
        "welcome": "(bedankt|dank u( wel)?) voor (het bellen|uw telefoontje)",
        "company": "welkom bij; klantenservice; klantendienst; helpdesk",
        "offer": "(hoe|waarmee|waar) (kan|mag) ik (u|je) … (helpen|van dienst);"
        "wat kan ik voor (u|je) (doen|betekenen)",
        "outbound": "ik bel (u )?(namens|over uw); (?<!wie )spreek ik met; bel ik gelegen;"
        "heeft u (even|een momentje)",
        "identity": r"(mag ik|wat is) (uw|je) (naam|postcode|geboortedatum|adres|\w*nummer);"
        "ter (controle|verificatie)",
        "service": "ik (kijk|zoek|ga) … (voor u|na); ik verbind u; in de wacht;"
        "u (ontvangt|krijgt);"
        "voor het (wachten|ongemak)",
        "yours": rf"uw \w*({_THINGS['nl']})",
        "closing": "nog (iets|ergens) (anders )?(voor u|mee);"
        "heeft u (verder )?nog (andere )?vragen",
        "reason": "ik bel (omdat|(over|voor|vanwege) (mijn|een)); kunt u (me|mij) helpen",
        "request": "ik (wil|wilde|zou) graag; ik heb een (vraag|vraagje|probleem);"
        "ik ben … kwijt; nog niet ontvangen",
        "called": "met wie spreek ik; geen interesse; waar gaat het over",
        "mine": rf"mijn \w*({_THINGS['nl']})",
        "announcement": r"(toets|kies) (\d|een|twee|drie); na de (piep|toon);"
        "medewerkers zijn (momenteel )?(in gesprek|bezet)",
    },
}
